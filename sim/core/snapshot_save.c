/* Writes snapshots. */
#include "sim/core/arena.h"
#include "sim/core/attached.h"
#include "sim/core/notes.h"
#include "sim/core/snapshot_format.h"
#include "sim/core/snapshot_writer.h"
#include "sim/core/stimulus_steps.h"

/* Returns where the payload starts, for put_size_since. */
static size_t begin_record(struct writer *out, uint8_t type, const char *name)
{
    put(out, &type, sizeof(type));
    put_name(out, name);
    return put_room_for_size(out);
}

static void put_section(struct writer *out, struct arena_section section)
{
    size_t start = begin_record(out, (uint8_t)section.kind, section.name);
    for (const struct state_field *field = section.fields; field->name != NULL; field++) {
        struct stored_field stored = {(uint8_t)field->element_size, field->count};
        put_name(out, field->name);
        put(out, &stored, sizeof(stored));
        put(out, section.bytes + field->offset, (size_t)field->element_size * field->count);
    }
    put_size_since(out, start);
}

static void put_page_list(struct writer *out, struct memory *memory)
{
    size_t start = begin_record(out, RECORD_MEMORY, memory->config->name);
    for (uint32_t page = 0; page < memory->page_count; page++) {
        if (!memory_page_is_blank(memory, page)) {
            struct stored_page stored = {
                .offset = page * MEMORY_PAGE_BYTES,
                .size = memory_page_size(memory, page),
                .hash = out->bytes != NULL ? memory_page_hash(memory, page) : 0,
            };
            put(out, &stored, sizeof(stored));
        }
    }
    put_size_since(out, start);
}

static const char *name_receiver(const struct machine *m, unsigned number)
{
    if (input_is_for_part(number)) {
        return m->parts[number - INPUT_FIRST_PART].name;
    }
    return number != INPUT_ANY_UART ? m->far_ends.uarts[number]->config->name : "";
}

static void put_input(struct writer *out, const struct machine *m, const struct input_chunk *chunk)
{
    const struct matcher *hold = chunk->hold;
    struct stored_input stored = {
        .pace = chunk->pace,
        .flowing = chunk->flowing,
        .hold_size = hold != NULL ? hold->size : 0,
        .hold_matched = hold != NULL ? hold->matched : 0,
    };
    size_t start = begin_record(out, RECORD_INPUT, name_receiver(m, chunk->uart));
    put(out, &stored, sizeof(stored));
    if (hold != NULL) {
        put(out, hold->text, hold->size);
    }
    if (chunk->end > chunk->start) {
        put(out, chunk->buffer + chunk->start, chunk->end - chunk->start);
    }
    put_size_since(out, start);
}

static void put_stimulus(struct writer *out, const struct stimulus *stimulus)
{
    struct stored_stimulus stored = stimulus_numbers(stimulus);
    size_t start = begin_record(out, RECORD_STIMULUS, stimulus->target);
    put(out, &stored, sizeof(stored));
    put_name(out, stimulus->value_name);
    if (stimulus_has_steps(stimulus)) {
        struct stored_steps steps = {stimulus->step_ps, (uint8_t)stimulus->pin_count};
        put(out, &steps, sizeof(steps));
        for (unsigned i = 0; i < stimulus->pin_count; i++) {
            put_name(out, stimulus->pins[i]);
        }
    }
    put(out, stimulus->bytes, stimulus->size);
    put_size_since(out, start);
}

static void put_records(struct writer *out, struct machine *m)
{
    for (unsigned i = m->board->fitted_part_count; i < m->part_count; i++) {
        size_t start = begin_record(out, RECORD_PART, m->parts[i].name);
        put(out, m->parts[i].description, m->parts[i].description_size);
        put_size_since(out, start);
    }
    unsigned section_count = arena_section_count(m);
    for (unsigned i = 0; i < section_count; i++) {
        put_section(out, arena_section(m, i));
    }
    for (unsigned i = 0; i < m->memory_count; i++) {
        put_page_list(out, &m->memories[i]);
    }
    for (const struct input_chunk *chunk = m->input.first; chunk != NULL; chunk = chunk->next) {
        put_input(out, m, chunk);
    }
    for (size_t i = m->stimuli.count; i-- > 0;) {
        put_stimulus(out, &m->stimuli.entries[i]->given);
    }
}

static void put_pages(struct writer *out, const struct machine *m)
{
    for (unsigned i = 0; i < m->memory_count; i++) {
        const struct memory *memory = &m->memories[i];
        for (uint32_t page = 0; page < memory->page_count; page++) {
            if (!memory_page_is_blank(memory, page)) {
                put(out, memory->pages[page].bytes, memory_page_size(memory, page));
            }
        }
    }
}

static void put_notes(struct writer *out, const struct snapshot_notes *notes)
{
    struct writer count = {NULL, 0};
    notes->put(&count, notes->context);
    if (count.size == 0) {
        return;
    }
    size_t start = begin_record(out, RECORD_NOTES, NOTES_RECORD_NAME);
    put(out, &(uint32_t){NOTES_VERSION}, sizeof(uint32_t));
    if (out->bytes != NULL) {
        notes->put(out, notes->context);
    } else {
        out->size += count.size;
    }
    put_size_since(out, start);
}

size_t snapshot_size(struct machine *m)
{
    return snapshot_write(m, NULL, NULL);
}

void snapshot_save(struct machine *m, uint8_t *bytes)
{
    snapshot_write(m, NULL, bytes);
}

size_t snapshot_write(struct machine *m, const struct snapshot_notes *notes, uint8_t *bytes)
{
    struct snapshot_header header = {.version = SNAPSHOT_VERSION};
    struct writer out = {bytes, sizeof(header)};
    put_records(&out, m);
    if (notes != NULL) {
        put_notes(&out, notes);
    }
    header.record_bytes = (uint32_t)(out.size - sizeof(header));
    put_pages(&out, m);
    header.total_bytes = out.size;
    if (bytes == NULL) {
        return out.size;
    }

    size_t key_length = strlen(m->board->key);
    assert(key_length < sizeof(header.board_key));
    memcpy(header.magic, SNAPSHOT_MAGIC, sizeof(header.magic));
    memcpy(header.board_key, m->board->key, key_length);
    memcpy(bytes, &header, sizeof(header));
    header.checksum = snapshot_checksum(bytes, header.record_bytes);
    memcpy(bytes, &header, sizeof(header));
    return out.size;
}
