/* Short, unpredictable branches: a tokeniser for JSON-like text, one character at a time. */
#include "tests/bench/workload.h"

#include <string.h>

enum {
    TEXT_BYTES = 16384
};

enum state {
    BETWEEN,
    INTEGER,
    FRACTION,
    WORD,
    STRING,
    ESCAPE,
};

struct tokeniser {
    enum state state;
    uint32_t value;
    bool negative;
    int depth;
    uint32_t checksum;
};

static char text[TEXT_BYTES];

static void write_text(uint32_t seed)
{
    static const char *const pieces[] = {
        "{",     "}, ",  "[",       "], ",      "\"id\": ",      "\"temperature\": ",
        "true,", "null", "false, ", "-273.15,", "\"a\\\"b\\n\"", "\n    ",
        "7",     "42, ", "65535",   "0.5 ",     "\"\"",          "\"sensor 3 is offline\", ",
    };
    size_t size = 0;
    for (;;) {
        const char *piece = pieces[next_random(&seed) % (sizeof pieces / sizeof pieces[0])];
        size_t length = strlen(piece);
        if (size + length >= TEXT_BYTES) {
            return;
        }
        memcpy(&text[size], piece, length + 1);
        size += length;
    }
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static void end_token(struct tokeniser *t)
{
    t->checksum = mix(t->checksum, (t->negative ? 0 - t->value : t->value) + (uint32_t)t->depth);
    t->state = BETWEEN;
    t->negative = false;
}

static void begin_token(struct tokeniser *t, char c)
{
    t->value = 0;
    if (is_digit(c)) {
        t->state = INTEGER;
        t->value = (uint32_t)(c - '0');
    } else if (is_letter(c)) {
        t->state = WORD;
    } else if (c == '-') {
        t->state = INTEGER;
        t->negative = true;
    } else if (c == '"') {
        t->state = STRING;
    } else if (c == '{' || c == '[') {
        t->depth++;
    } else if ((c == '}' || c == ']') && t->depth > 0) {
        t->depth--;
    }
}

static void accept(struct tokeniser *t, char c)
{
    switch (t->state) {
    case BETWEEN:
        break;
    case INTEGER:
    case FRACTION:
        if (is_digit(c)) {
            t->value = t->value * 10 + (uint32_t)(c - '0');
            return;
        }
        if (c == '.' && t->state == INTEGER) {
            t->state = FRACTION;
            return;
        }
        end_token(t);
        break;
    case WORD:
        if (is_letter(c) || is_digit(c)) {
            t->value = t->value * 31 + (uint8_t)c;
            return;
        }
        end_token(t);
        break;
    case STRING:
        if (c == '"') {
            end_token(t);
        } else if (c == '\\') {
            t->state = ESCAPE;
        } else {
            t->value = t->value * 33 + (uint8_t)c;
        }
        return;
    case ESCAPE:
        t->value += c == 'n' ? '\n' : (uint8_t)c;
        t->state = STRING;
        return;
    }
    begin_token(t, c);
}

static uint32_t run(uint32_t rounds)
{
    struct tokeniser tokeniser = {.state = BETWEEN};
    for (uint32_t round = 0; round < rounds; round++) {
        if (round % 8 == 0) {
            write_text(round + 3);
        }
        for (const char *c = text; *c != '\0'; c++) {
            accept(&tokeniser, *c);
        }
    }
    return tokeniser.checksum;
}

const struct workload workload_parse = {"parse", "branchy", 600, run};
