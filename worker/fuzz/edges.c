#include "worker/fuzz/edges.h"

#include <limits.h>
#include <string.h>

enum {
    LINE_BYTES = 64,
    LINE_WORDS = LINE_BYTES / sizeof(uint64_t),
};

typedef uint64_t chunk __attribute__((vector_size(16), may_alias));

/* Nearly all are, several times for each execution. The sanitizers would make that ten times as
 * slow. */
__attribute__((no_sanitize("address", "undefined"))) static unsigned
next_used_line(const uint8_t *counts, unsigned place)
{
    for (; place < FEEDBACK_EDGES; place += LINE_BYTES) {
        const chunk *line = (const chunk *)(counts + place);
        chunk any = line[0] | line[1] | line[2] | line[3];
        if ((any[0] | any[1]) != 0) {
            break;
        }
    }
    return place;
}

static void collect_word(struct edges *edges, unsigned place, uint64_t word)
{
    while (word != 0) {
        unsigned shift = (unsigned)__builtin_ctzll(word) / CHAR_BIT * CHAR_BIT;
        edges->fresh[edges->fresh_count++] =
            (struct edge_count){(uint16_t)(place + shift / CHAR_BIT), (uint8_t)(word >> shift)};
        word &= ~((uint64_t)UINT8_MAX << shift);
    }
}

void edges_collect(struct edges *edges, struct machine *m)
{
    uint8_t *counts = feedback_edge_counts(m);
    edges->fresh_count = 0;
    for (unsigned place = next_used_line(counts, 0); place < FEEDBACK_EDGES;
         place = next_used_line(counts, place + LINE_BYTES)) {
        uint64_t words[LINE_WORDS];
        memcpy(words, counts + place, LINE_BYTES);
        memset(counts + place, 0, LINE_BYTES);
        for (unsigned i = 0; i < LINE_WORDS; i++) {
            collect_word(edges, place + i * sizeof(*words), words[i]);
        }
    }
}

void edges_begin(struct edges *edges)
{
    for (unsigned i = 0; i < edges->taken_count; i++) {
        struct edge *edge = &edges->all[edges->taken[i]];
        edge->count = 0;
        edge->slice = 0;
    }
    edges->taken_count = 0;
}

void edges_give_role(struct edges *edges, unsigned place, enum edge_role role)
{
    struct edge *edge = &edges->all[place];
    if ((role & ~edge->roles & EDGE_NOTED) != 0) {
        edges->noted[edges->noted_count++] = (uint16_t)place;
    }
    edge->roles |= role;
}

void edges_forget_noted(struct edges *edges)
{
    while (edges->noted_count > 0) {
        edges->all[edges->noted[--edges->noted_count]].roles &= ~EDGE_NOTED;
    }
}

uint8_t edge_class(const struct edge *edge)
{
    static const uint8_t lowest_counts[CHAR_BIT] = {1, 2, 3, 4, 8, 16, 32, 128};
    if (edge->count == 0 || (edge->roles & EDGE_BACKGROUND) != 0) {
        return edge->count != 0;
    }
    unsigned rank = 0;
    while (rank + 1 < CHAR_BIT && edge->count >= lowest_counts[rank + 1]) {
        rank++;
    }
    return (uint8_t)(1U << rank);
}

bool edges_are_new(const struct edges *edges, bool or_failed)
{
    for (unsigned i = 0; i < edges->taken_count; i++) {
        const struct edge *edge = &edges->all[edges->taken[i]];
        uint8_t known = edge->good_classes | (or_failed ? edge->failed_classes : 0);
        if ((edge_class(edge) & ~known) != 0) {
            return true;
        }
    }
    return false;
}

void edges_keep_class(struct edges *edges, unsigned place, uint8_t bit, bool failed)
{
    struct edge *edge = &edges->all[place];
    edges->known_count += (edge->good_classes | edge->failed_classes) == 0;
    *(failed ? &edge->failed_classes : &edge->good_classes) |= bit;
}

void edges_keep(struct edges *edges, bool failed)
{
    for (unsigned i = 0; i < edges->taken_count; i++) {
        unsigned place = edges->taken[i];
        edges_keep_class(edges, place, edge_class(&edges->all[place]), failed);
    }
}
