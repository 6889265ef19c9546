/* A command shell on the UART. Its running total is state to snapshot, restore and fork. */
#include "board.h"
#include "serial.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    LINE_BYTES = 80,
    KEY_DELETE = 0x7f,
};

static uint32_t total;

static void print(const char *text)
{
    for (; *text != '\0'; text++) {
        if (*text == '\n') {
            serial_put('\r');
        }
        serial_put(*text);
    }
}

static void print_number(uint32_t number)
{
    char digits[sizeof("4294967295")];
    char *first = &digits[sizeof(digits) - 1];
    *first = '\0';
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    print(first);
}

/* Echoes what is typed. A line ends in CR, LF or both. */
static void read_line(char line[LINE_BYTES])
{
    static char previous;
    size_t length = 0;
    for (;;) {
        char key = serial_get();
        bool ends_line = key == '\r' || (key == '\n' && previous != '\r');
        previous = key;
        if (ends_line) {
            line[length] = '\0';
            print("\n");
            return;
        }
        if ((key == '\b' || key == KEY_DELETE) && length > 0) {
            length--;
            print("\b \b");
        } else if (key >= ' ' && key != KEY_DELETE && length < LINE_BYTES - 1) {
            line[length++] = key;
            serial_put(key);
        }
    }
}

/* If the line starts with the word, returns what follows it; else NULL. */
static const char *after_word(const char *line, const char *word)
{
    for (; *word != '\0'; word++, line++) {
        if (*line != *word) {
            return NULL;
        }
    }
    if (*line == ' ') {
        return line + 1;
    }
    return *line == '\0' ? line : NULL;
}

static void add(const char *digits)
{
    uint32_t number = 0;
    for (; *digits != '\0'; digits++) {
        if (*digits < '0' || *digits > '9') {
            print("not a number\n");
            return;
        }
        number = number * 10 + (uint32_t)(*digits - '0');
    }
    total += number;
    print("total ");
    print_number(total);
    print("\n");
}

static void execute(const char *line)
{
    const char *text = after_word(line, "echo");
    const char *digits = after_word(line, "add");
    if (text != NULL) {
        print(text);
        print("\n");
    } else if (digits != NULL) {
        add(digits);
    } else if (line[0] != '\0') {
        print("commands: echo TEXT, add NUMBER\n");
    }
}

int main(void)
{
    serial_init();
    print("Hello from ");
    print(board_name);
    print("\n");
    for (;;) {
        char line[LINE_BYTES];
        print("> ");
        read_line(line);
        execute(line);
    }
}
