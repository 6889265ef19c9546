/* The edge counts, and an index of the comparison log, lie in the address space: compiled code
 * reaches them there, and they cost no memory until they are used. */
#include "sim/core/feedback.h"

#include <string.h>

#include "sim/core/machine.h"
#include "sim/core/space.h"

enum {
    INDEX_BITS = 15,
    INDEX_SLOTS = 1 << INDEX_BITS,
    MAX_COMPARISONS = INDEX_SLOTS / 2,
    FAIR_SHARE = 32,
};

struct feedback_area {
    uint8_t edge_counts[FEEDBACK_EDGES];
    /* An entry's number plus 1, or 0. Those of an instruction follow the hash of its address. */
    uint16_t index[INDEX_SLOTS];
};
_Static_assert(sizeof(struct feedback_area) == SPACE_FEEDBACK_BYTES, "it fills its room");

static struct feedback_area *area_of(struct machine *m)
{
    return (struct feedback_area *)(m->space - SPACE_SCRATCH_BYTES);
}

bool feedback_count_edges(struct machine *m, bool counting)
{
    if (m->feedback.counting != counting) {
        m->feedback.counting = counting;
        m->chip->cpu->code_changed(m);
    }
    return true;
}

uint8_t *feedback_edge_counts(struct machine *m)
{
    return area_of(m)->edge_counts;
}

void feedback_note_place(struct machine *m, uint32_t place)
{
    uint8_t *count = &area_of(m)->edge_counts[place];
    *count = *count == UINT8_MAX ? 1 : *count + 1;
}

void feedback_log_comparisons(struct machine *m, struct comparison_log *log)
{
    m->feedback.log = log;
}

void feedback_note_comparison(struct machine *m, struct comparison comparison)
{
    struct comparison_log *log = m->feedback.log;
    struct feedback_area *area = area_of(m);
    if (log->count >= min_u64(log->capacity, MAX_COMPARISONS)) {
        return;
    }
    if (log->count == 0) {
        memset(area->index, 0, sizeof(area->index));
    }
    unsigned share = 0;
    uint32_t slot = comparison.address * FEEDBACK_TO_FACTOR >> (32 - INDEX_BITS);
    for (; area->index[slot] != 0; slot = (slot + 1) % INDEX_SLOTS) {
        const struct comparison *entry = &log->entries[area->index[slot] - 1];
        if (entry->address != comparison.address) {
            continue;
        }
        if ((entry->left == comparison.left && entry->right == comparison.right) ||
            ++share == FAIR_SHARE) {
            return;
        }
    }
    log->entries[log->count++] = comparison;
    area->index[slot] = (uint16_t)log->count;
}
