/* Attached parts in snapshots. A part's record is its description in a canonical form, so machines
 * have the same parts if they have the same records. */
#include "sim/core/attached.h"
#include "sim/core/probe.h"
#include "sim/core/snapshot_format.h"
#include "sim/core/snapshot_reader.h"
#include "sim/core/snapshot_writer.h"

#include <stdlib.h>

/* Options at their presets are left out, so that a type may gain more. */
static void put_option(struct writer *out, const struct part_option *option,
                       const struct option_value *value)
{
    struct stored_setting stored = {SETTING_NUMBER, sizeof(double)};
    double number = (double)value->number;
    const void *data = &number;
    if (option->kind == OPTION_REGISTERS) {
        stored.kind = SETTING_REGISTERS;
        stored.size = (uint32_t)(value->count * sizeof(struct part_register));
        data = value->registers;
    } else if (value->number == option->preset) {
        return;
    } else if (option->kind == OPTION_CHOICE) {
        data = option->choices[value->number];
        stored = (struct stored_setting){SETTING_TEXT, (uint32_t)strlen(data)};
    }
    if (stored.size > 0) {
        put_name(out, option->name);
        put(out, &stored, sizeof(stored));
        put(out, data, stored.size);
    }
}

static void put_part(struct writer *out, const struct machine *m, unsigned index)
{
    const struct part *part = &m->parts[index];
    struct part_reading reading = probe_part(m, index);
    struct stored_part stored = {part->address, part->no_pull_ups,
                                 (uint8_t)reading.connection_count};
    put_name(out, part->type->name);
    put(out, &stored, sizeof(stored));
    for (unsigned i = 0; i < reading.connection_count; i++) {
        put_name(out, reading.connections[i].terminal);
        put_name(out, reading.connections[i].pin);
    }
    const struct part_option *options = part->type->options;
    for (unsigned i = 0; options != NULL && options[i].name != NULL; i++) {
        put_option(out, &options[i], &part->options[i]);
    }
}

bool snapshot_describe_parts(struct machine *m, struct sim_error *error)
{
    for (unsigned i = m->board->fitted_part_count; i < m->part_count; i++) {
        struct part *part = &m->parts[i];
        struct writer out = {NULL, 0};
        put_part(&out, m, i);
        out = (struct writer){malloc(out.size), 0};
        if (out.bytes == NULL) {
            return sim_fail(error, "out of memory for part %s", part->name);
        }
        put_part(&out, m, i);
        part->description = out.bytes;
        part->description_size = out.size;
        m->parts_hash = XXH3_64bits_withSeed(part->name, strlen(part->name), m->parts_hash);
        m->parts_hash = XXH3_64bits_withSeed(out.bytes, out.size, m->parts_hash);
    }
    return true;
}

bool snapshot_parts_match(const struct machine *m, struct reader records)
{
    unsigned next = m->board->fitted_part_count;
    struct record record;
    while (snapshot_next_record(&records, &record)) {
        if (record.type != RECORD_PART) {
            continue;
        }
        const struct part *part = next < m->part_count ? &m->parts[next++] : NULL;
        if (part == NULL || !reader_equals(record.name, part->name) ||
            record.payload.size != part->description_size ||
            memcmp(record.payload.next, part->description, part->description_size) != 0) {
            return false;
        }
    }
    return next == m->part_count;
}

bool snapshot_has_same_parts(const struct machine *m, const uint8_t *bytes, size_t size)
{
    struct snapshot_parts parts;
    struct sim_error unused;
    return snapshot_open(bytes, size, &parts, &unused) && snapshot_parts_match(m, parts.records);
}

/* Descriptions that were read from a snapshot, with the copies that they point to. Only what is
 * used of it is touched, since each page would cost a new worker a fault. */
struct descriptions {
    unsigned count;
    size_t copy_count;
    struct part_spec specs[MACHINE_MAX_PARTS];
    struct part_connection connections[MACHINE_MAX_PARTS][ALL_TERMINALS];
    struct part_setting settings[MACHINE_MAX_PARTS][PART_MAX_OPTIONS];
    void *copies[MACHINE_MAX_PARTS * 2 * (1 + ALL_TERMINALS + PART_MAX_OPTIONS)];
};

/* The copy is aligned, and ends in a zero. NULL if out of memory. */
static void *keep(struct descriptions *all, struct reader bytes)
{
    void *copy = calloc(1, bytes.size + 1);
    if (copy != NULL) {
        all->copies[all->copy_count++] = memcpy(copy, bytes.next, bytes.size);
    }
    return copy;
}

static bool read_text(struct descriptions *all, struct reader *in, const char **text)
{
    struct reader name;
    *text = reader_name(in, &name) ? keep(all, name) : NULL;
    return *text != NULL;
}

static bool read_setting(struct descriptions *all, struct reader *in, struct part_setting *setting)
{
    struct stored_setting stored;
    struct reader data;
    *setting = (struct part_setting){.name = NULL};
    if (!read_text(all, in, &setting->name) || !reader_copy(in, &stored, sizeof(stored)) ||
        stored.kind > SETTING_REGISTERS || !reader_split(in, stored.size, &data)) {
        return false;
    }
    setting->kind = stored.kind;
    if (stored.kind == SETTING_NUMBER) {
        return reader_copy(&data, &setting->number, sizeof(setting->number));
    }
    const void *copy = keep(all, data);
    setting->text = copy;
    setting->registers = copy;
    setting->count = data.size / sizeof(struct part_register);
    return copy != NULL;
}

static bool read_part(struct descriptions *all, const struct record *record)
{
    struct part_spec *spec = &all->specs[all->count];
    struct part_connection *connections = all->connections[all->count];
    struct part_setting *settings = all->settings[all->count];
    all->count++;
    struct reader in = record->payload;
    struct stored_part stored;
    *spec = (struct part_spec){.name = keep(all, record->name)};
    if (spec->name == NULL || !read_text(all, &in, &spec->type) ||
        !reader_copy(&in, &stored, sizeof(stored)) || stored.connection_count > ALL_TERMINALS) {
        return false;
    }
    spec->address = stored.address;
    spec->no_pull_ups = stored.no_pull_ups != 0;
    spec->connections = connections;
    spec->connection_count = stored.connection_count;
    spec->settings = settings;
    for (unsigned i = 0; i < stored.connection_count; i++) {
        if (!read_text(all, &in, &connections[i].terminal) ||
            !read_text(all, &in, &connections[i].pin)) {
            return false;
        }
    }
    while (in.size > 0 && spec->setting_count < PART_MAX_OPTIONS) {
        if (!read_setting(all, &in, &settings[spec->setting_count++])) {
            return false;
        }
    }
    return in.size == 0;
}

static bool read_parts(struct reader records, struct descriptions *all, struct sim_error *error)
{
    struct record record;
    while (snapshot_next_record(&records, &record)) {
        if (record.type == RECORD_PART &&
            (all->count == MACHINE_MAX_PARTS || !read_part(all, &record))) {
            return snapshot_damaged(error, "the description of a part makes no sense");
        }
    }
    return true;
}

static struct machine *create_with_parts(const struct board *board, struct machine_options options,
                                         struct reader records, struct sim_error *error)
{
    struct descriptions *all = malloc(sizeof(*all));
    if (all == NULL) {
        sim_fail(error, "out of memory for a snapshot's parts");
        return NULL;
    }
    all->count = 0;
    all->copy_count = 0;
    struct machine *m = NULL;
    if (read_parts(records, all, error)) {
        options.parts = all->specs;
        options.part_count = all->count;
        m = machine_create(board, &options, error);
    }
    for (size_t i = 0; i < all->copy_count; i++) {
        free(all->copies[i]);
    }
    free(all);
    return m;
}

struct machine *snapshot_create_machine(const struct board *board,
                                        const struct machine_options *options, const uint8_t *bytes,
                                        size_t size, struct sim_error *error)
{
    struct snapshot_parts parts;
    if (!snapshot_open(bytes, size, &parts, error) || !snapshot_is_of(&parts, board, error)) {
        return NULL;
    }
    struct machine *m = create_with_parts(board, *options, parts.records, error);
    if (m != NULL && !snapshot_restore(m, bytes, size, error)) {
        machine_destroy(m);
        return NULL;
    }
    return m;
}
