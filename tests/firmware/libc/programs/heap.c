/* The allocator, sorting and searching, within the 16 KiB of the smallest chip. */
#include "sequence.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_COUNT = 16,
    MAX_BLOCK_BYTES = 120,
    ITEM_COUNT = 100,
};

static void *checked(void *block)
{
    if (block == NULL) {
        puts("out of memory");
        exit(1);
    }
    return block;
}

/* Blocks are filled and read back, so that any overlap changes the digest. */
static void churn(void)
{
    static uint8_t *blocks[BLOCK_COUNT];
    static size_t sizes[BLOCK_COUNT];
    uint64_t digest = 0;
    for (int step = 0; step < 300; step++) {
        size_t slot = next_word() % BLOCK_COUNT;
        size_t size = 1 + next_word() % MAX_BLOCK_BYTES;
        size_t kept = size;
        if (step % 3 == 0) {
            free(blocks[slot]);
            blocks[slot] = checked(calloc(size, 1));
        } else {
            kept = size < sizes[slot] ? size : sizes[slot];
            blocks[slot] = checked(realloc(blocks[slot], size));
        }
        for (size_t i = 0; i < kept; i++) {
            digest = fold(digest, blocks[slot][i]);
        }
        memset(blocks[slot], step % 251, size);
        sizes[slot] = size;
    }
    for (size_t slot = 0; slot < BLOCK_COUNT; slot++) {
        free(blocks[slot]);
    }
    printf("churn %016llx\n", (unsigned long long)digest);
}

struct item {
    int16_t key;
    char name[7];
};

/* A total order, because qsort need not be stable. */
static int compare_items(const void *left, const void *right)
{
    const struct item *a = left;
    const struct item *b = right;
    return a->key != b->key ? a->key - b->key : strcmp(a->name, b->name);
}

static void sort_and_search(void)
{
    struct item *items = checked(malloc(ITEM_COUNT * sizeof *items));
    for (unsigned i = 0; i < ITEM_COUNT; i++) {
        items[i].key = (int16_t)((int)(next_word() % 41) - 20);
        snprintf(items[i].name, sizeof items[i].name, "n%u", i * 37 % ITEM_COUNT);
    }
    struct item wanted = items[ITEM_COUNT / 3];
    qsort(items, ITEM_COUNT, sizeof *items, compare_items);
    for (int i = 0; i < ITEM_COUNT; i++) {
        printf("%d:%s%c", items[i].key, items[i].name, i % 10 == 9 ? '\n' : ' ');
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        const struct item *found =
            bsearch(&wanted, items, ITEM_COUNT, sizeof *items, compare_items);
        printf("found at %d\n", found != NULL ? (int)(found - items) : -1);
        wanted.key++;
    }
    free(items);
}

struct tally {
    struct tally *next;
    int count;
    char word[];
};

static void count_word(struct tally **place, const char *word)
{
    while (*place != NULL && strcmp((*place)->word, word) < 0) {
        place = &(*place)->next;
    }
    if (*place == NULL || strcmp((*place)->word, word) != 0) {
        size_t size = strlen(word) + 1;
        struct tally *tally = checked(calloc(1, sizeof *tally + size));
        memcpy(tally->word, word, size);
        tally->next = *place;
        *place = tally;
    }
    (*place)->count++;
}

static void count_words(void)
{
    char *text = checked(strdup("a clock, a reset and a pin; the pin needs the clock, and the "
                                "clock needs a reset"));
    struct tally *tallies = NULL;
    for (char *word = strtok(text, " ,;"); word != NULL; word = strtok(NULL, " ,;")) {
        count_word(&tallies, word);
    }
    free(text);
    while (tallies != NULL) {
        struct tally *rest = tallies->next;
        printf("%s %d\n", tallies->word, tallies->count);
        free(tallies);
        tallies = rest;
    }
}

int main(void)
{
    churn();
    sort_and_search();
    count_words();
    return 0;
}
