/* Restores snapshots. Everything that can fail comes first, and changes nothing but the arena, of
 * which a copy is kept. Only then are memories, input and the CPU's caches replaced. */
#include "sim/core/arena.h"
#include "sim/core/attached.h"
#include "sim/core/internal.h"
#include "sim/core/part_spec.h"
#include "sim/core/snapshot_format.h"
#include "sim/core/snapshot_reader.h"
#include "sim/core/space.h"
#include "sim/core/stimulus_steps.h"

#include <assert.h>
#include <stdlib.h>

struct stored_memory {
    bool present;
    struct reader entries; /* each a struct stored_page */
    const uint8_t *pages;
};

/* What has been read and checked, and waits to be put in place. */
struct restoration {
    struct snapshot_parts parts;
    struct stored_memory memories[CHIP_MAX_MEMORIES + MACHINE_MAX_PARTS];
    struct input_queue input;
    struct stimulus_queue stimuli;
    uint64_t incomplete_devices[BITSET_WORDS(BOARD_MAX_DEVICES)];
};

static bool check_pages(const struct memory_config *config, struct reader entries,
                        struct reader *pages, struct sim_error *error)
{
    uint64_t end = 0;
    while (entries.size > 0) {
        struct stored_page page;
        struct reader bytes;
        if (!reader_copy(&entries, &page, sizeof(page)) || page.offset % MEMORY_PAGE_BYTES != 0 ||
            page.offset < end || page.size == 0 || page.size > MEMORY_PAGE_BYTES ||
            !reader_split(pages, page.size, &bytes)) {
            return snapshot_damaged(error, "a list of pages makes no sense");
        }
        end = (uint64_t)page.offset + page.size;
        if (end > config->size) {
            return sim_fail(error, "the snapshot has a page beyond the end of %s", config->name);
        }
        if (XXH3_64bits(bytes.next, bytes.size) != page.hash) {
            return sim_fail(error, "the snapshot is damaged: the page at 0x%08x has changed",
                            config->base + page.offset);
        }
    }
    return true;
}

static bool read_memory(const struct machine *m, const struct record *record, struct restoration *r,
                        struct sim_error *error)
{
    for (unsigned i = 0; i < m->memory_count; i++) {
        const struct memory_config *config = m->memories[i].config;
        if (!reader_equals(record->name, config->name)) {
            continue;
        }
        if (r->memories[i].present) {
            return snapshot_damaged(error, "it has a memory twice");
        }
        r->memories[i] = (struct stored_memory){true, record->payload, r->parts.pages.next};
        return check_pages(config, record->payload, &r->parts.pages, error);
    }
    return snapshot_unknown(error, "a memory", NULL, record->name);
}

static bool find_receiver(const struct machine *m, struct reader name, uint8_t *number)
{
    *number = INPUT_ANY_UART;
    for (unsigned i = 0; i < m->part_count; i++) {
        if (m->parts[i].bus != PART_BUS_NONE && reader_equals(name, m->parts[i].name)) {
            *number = part_input_number(&m->parts[i]);
        }
    }
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        if (reader_equals(name, m->far_ends.uarts[i]->config->name)) {
            *number = (uint8_t)i;
        }
    }
    return name.size == 0 || *number != INPUT_ANY_UART;
}

static bool read_input(const struct machine *m, const struct record *record,
                       struct input_queue *queue, struct sim_error *error)
{
    uint8_t receiver = 0;
    if (!find_receiver(m, record->name, &receiver)) {
        return snapshot_unknown(error, "a UART", NULL, record->name);
    }
    struct reader in = record->payload;
    struct stored_input stored;
    struct reader hold;
    if (!reader_copy(&in, &stored, sizeof(stored)) || !reader_split(&in, stored.hold_size, &hold) ||
        stored.pace > PACE_LINE || stored.flowing > 1 || hold.size + in.size == 0 ||
        stored.hold_matched >= max_u64(hold.size, 1) ||
        (input_is_for_part(receiver) && hold.size > 0)) {
        return snapshot_damaged(error, "its queued input makes no sense");
    }
    struct console_input input = {
        .bytes = in.next,
        .size = in.size,
        .pace = (enum input_pace)stored.pace,
        .after = hold.next,
        .after_size = hold.size,
    };
    struct input_chunk *chunk = input_queue_add(queue, receiver, &input, error);
    if (chunk == NULL) {
        return false;
    }
    chunk->flowing = stored.flowing != 0;
    if (chunk->hold != NULL) {
        chunk->hold->matched = stored.hold_matched;
    }
    return true;
}

/* Gives NULL for an empty name. */
static const char *terminate(struct reader name, char text[UINT8_MAX + 1])
{
    memcpy(text, name.next, name.size);
    text[name.size] = '\0';
    return name.size > 0 ? text : NULL;
}

static bool read_steps(struct reader *in, struct stimulus *stimulus, char (*names)[UINT8_MAX + 1])
{
    struct stored_steps stored;
    if (!reader_copy(in, &stored, sizeof(stored)) || stored.pin_count > STIMULUS_MAX_PINS) {
        return false;
    }
    stimulus->step_ps = stored.step_ps;
    stimulus->pin_count = stored.pin_count;
    for (unsigned i = 0; i < stored.pin_count; i++) {
        struct reader name;
        if (!reader_name(in, &name)) {
            return false;
        }
        stimulus->pins[i] = terminate(name, names[i]);
    }
    stimulus->bytes = in->next;
    stimulus->size = in->size;
    return true;
}

static bool read_stimulus(const struct machine *m, const struct record *record,
                          struct stimulus_queue *queue, struct sim_error *error)
{
    struct reader in = record->payload;
    struct stored_stimulus stored;
    struct reader value_name;
    if (!reader_copy(&in, &stored, sizeof(stored)) || !reader_name(&in, &value_name)) {
        return snapshot_damaged(error, "a stimulus does not fit its record");
    }
    char names[2][UINT8_MAX + 1];
    struct stimulus stimulus = {
        .kind = stored.kind,
        .target = terminate(record->name, names[0]),
        .timed = true,
        .time_ps = stored.time_ps,
        .drive = stored.drive,
        .microvolts = stored.microvolts,
        .value_name = terminate(value_name, names[1]),
        .value = stored.value,
        .fault = {stored.fault, stored.fault_skip, stored.fault_count, stored.fault_stall_ps},
        .offset = stored.offset,
        .bytes = in.next,
        .size = in.size,
        .pace = stored.pace,
    };
    struct checked_stimulus checked;
    char pin_names[STIMULUS_MAX_PINS][UINT8_MAX + 1];
    if ((stimulus_has_steps(&stimulus) && !read_steps(&in, &stimulus, pin_names)) ||
        !stimulus_check(m, &stimulus, &checked, error)) {
        return snapshot_damaged(error, "a pending stimulus makes no sense");
    }
    return stimulus_queue_add(queue, &checked, error);
}

static bool read_memories_and_input(const struct machine *m, struct restoration *r,
                                    struct sim_error *error)
{
    struct reader records = r->parts.records;
    struct record record;
    while (snapshot_next_record(&records, &record)) {
        if (record.type == RECORD_MEMORY && !read_memory(m, &record, r, error)) {
            return false;
        }
        if (record.type == RECORD_INPUT && !read_input(m, &record, &r->input, error)) {
            return false;
        }
        if (record.type == RECORD_STIMULUS && !read_stimulus(m, &record, &r->stimuli, error)) {
            return false;
        }
    }
    return r->parts.pages.size == 0 || snapshot_damaged(error, "it has pages of no memory");
}

static bool replace_arena(struct machine *m, struct restoration *r, struct sim_error *error)
{
    uint8_t *before = malloc(m->arena_size);
    if (before == NULL) {
        return sim_fail(error, "out of memory for restoring a snapshot");
    }
    memcpy(before, m->space, m->arena_size);
    arena_set_power_on_state(m);
    bool replaced = snapshot_read_state(m, r->parts.records, r->incomplete_devices, error);
    if (!replaced) {
        memcpy(m->space, before, m->arena_size);
    }
    free(before);
    return replaced;
}

/* Some power-on values are set by a `reset` hook. For devices of which an older snapshot lacks
 * something, this runs the hooks, then puts back everything that the snapshot does have. */
static void complete_devices(struct machine *m, struct restoration *r)
{
    bool any = false;
    m->resetting = true;
    BITSET_FOR_EACH (index, r->incomplete_devices, BOARD_MAX_DEVICES) {
        device_reset(&m->devices[index], RESET_POWER_ON);
        any = true;
    }
    m->resetting = false;
    if (any) {
        struct sim_error unused;
        snapshot_read_state(m, r->parts.records, r->incomplete_devices, &unused);
        machine_rebuild_caches(m);
    }
}

static void replace_memory(struct memory *memory, struct stored_memory stored)
{
    if (!stored.present) {
        memory_set_factory_contents(memory);
        return;
    }
    /* Only the gaps are erased, so that the translations of code that is the same stay. */
    uint32_t end = 0;
    struct stored_page page;
    while (reader_copy(&stored.entries, &page, sizeof(page))) {
        uint32_t number = page.offset / MEMORY_PAGE_BYTES;
        memory_erase(memory, end, page.offset - end);
        memory_borrow(memory, page.offset, stored.pages, page.size);
        end = page.offset + page.size;
        stored.pages += page.size;
        /* The page was hashed to check it, which spares machine_state_hash the work. */
        if (page.size == memory_page_size(memory, number) &&
            !memory_page_is_blank(memory, number)) {
            memory->pages[number].hash = page.hash;
            memory->pages[number].hashed = true;
        }
    }
    memory_erase(memory, end, memory->config->size - end);
}

bool snapshot_restore(struct machine *m, const uint8_t *bytes, size_t size, struct sim_error *error)
{
    assert(!m->executing);
    struct restoration r = {0};
    if (!snapshot_open(bytes, size, &r.parts, error) ||
        !snapshot_is_of(&r.parts, m->board, error)) {
        return false;
    }
    if (!snapshot_parts_match(m, r.parts.records)) {
        return sim_fail(
            error,
            "the snapshot has other parts attached than this session; create a session from it");
    }
    uint32_t remap_base = m->state->remap_base;
    m->chip->cpu->before_restore(m);
    if (!read_memories_and_input(m, &r, error) || !replace_arena(m, &r, error)) {
        input_queue_clear(&r.input);
        stimulus_queue_clear(&r.stimuli);
        return false;
    }
    stimulus_queue_clear(&m->stimuli);
    m->stimuli = r.stimuli;
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        m->far_ends.logs[i].size = 0;
    }
    machine_rebuild_caches(m);
    complete_devices(m, &r);
    space_close(m, 0, UINT32_MAX);
    if (m->state->remap_base != remap_base) {
        m->chip->cpu->code_changed(m);
    }
    for (unsigned i = 0; i < m->memory_count; i++) {
        replace_memory(&m->memories[i], r.memories[i]);
    }
    input_queue_clear(&m->input);
    m->input = r.input;
    m->chip->cpu->restored(m);
    return true;
}
