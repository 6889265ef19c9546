/* The string functions at every alignment and at many lengths: each C library has its own tuned
 * assembly for them, which uses instructions that compilers rarely do. Also characters and dates.
 */
#include "sequence.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    ROOM = 96,
    ALIGNMENTS = 4,
};

static _Alignas(8) char source[ROOM];
static _Alignas(8) char target[ROOM];

/* Called directly, it draws a warning that it may truncate, which it never does here. */
static char *(*volatile copy_padded)(char *, const char *, size_t) = strncpy;

static int sign(int value)
{
    return (value > 0) - (value < 0);
}

static uint64_t fold_target(uint64_t digest)
{
    for (size_t i = 0; i < ROOM; i += sizeof(uint64_t)) {
        uint64_t bytes = 0;
        memcpy(&bytes, &target[i], sizeof bytes);
        digest = fold(digest, bytes);
    }
    return digest;
}

static uint64_t fold_place(uint64_t digest, const char *found)
{
    return fold(digest, found != NULL ? (uint64_t)(found - target) : ROOM);
}

static uint64_t exercise(uint64_t digest, char *to, const char *from, size_t length)
{
    memset(to, (int)length, length + 3);
    digest = fold_target(digest);
    memcpy(to, from, length);
    digest = fold(fold_target(digest), (uint64_t)sign(memcmp(to, from, length + 1)));
    copy_padded(to, from, length + 4);
    digest = fold(digest, strlen(to) + 256 * (uint64_t)sign(strcmp(to, from)));
    digest = fold_place(digest, strchr(to, 'k'));
    digest = fold_place(digest, strrchr(to, 'e'));
    digest = fold_place(digest, memchr(to, 'p', length));
    digest = fold_place(digest, strstr(to, from + length / 2));
    to[length / 2] ^= (char)0x80;
    digest = fold(digest, (uint32_t)(sign(strcmp(to, from)) + 3 * sign(strncmp(from, to, 9))));
    memmove(to + 1, to, length);
    memmove(to, to + 4, length);
    return fold_target(digest);
}

static void alignments_and_lengths(void)
{
    for (size_t i = 0; i < ROOM; i++) {
        source[i] = (char)('a' + next_word() % 26);
    }
    for (size_t length = 0; length < 80; length += 1 + length / 3) {
        uint64_t digest = 0;
        for (size_t from = 0; from < ALIGNMENTS; from++) {
            char kept = source[from + length];
            source[from + length] = '\0';
            for (size_t to = 0; to < ALIGNMENTS; to++) {
                digest = exercise(digest, &target[to], &source[from], length);
            }
            source[from + length] = kept;
        }
        printf("length %u: %016llx\n", (unsigned)length, (unsigned long long)digest);
    }
}

static void characters(void)
{
    for (int c = 0; c < 128; c++) {
        int classes = !!isalpha(c) + 2 * !!isxdigit(c) + 4 * !!isspace(c) + 8 * !!ispunct(c);
        printf("%x%c%s", classes, isgraph(c) ? toupper(c) : '.', c % 32 == 31 ? "\n" : "");
    }
    static const char *volatile line = "  baud = 115200; parity=none";
    size_t indent = strspn(line, " ");
    printf("%.*s|%s\n", (int)strcspn(line + indent, " ="), line + indent, strpbrk(line, ";:"));
}

static void dates(void)
{
    for (time_t moment = 68169600; moment < 2000000000; moment += 321098765) {
        char text[48];
        strftime(text, sizeof text, "%a %d %b %Y %H:%M:%S, day %j", gmtime(&moment));
        puts(text);
    }
}

int main(void)
{
    alignments_and_lengths();
    characters();
    dates();
    return 0;
}
