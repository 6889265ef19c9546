#include "worker/feed_buffer.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "worker/verbs/naming.h"

static bool find_core_register(const struct machine *m, const char *name, size_t length,
                               unsigned *number)
{
    const char *known;
    for (*number = 0; (known = m->chip->cpu->register_name(m, *number)) != NULL; ++*number) {
        if (strlen(known) == length && strncasecmp(known, name, length) == 0) {
            return true;
        }
    }
    return false;
}

static bool find_in_ram(struct session *session, const char *name, struct target *target,
                        struct ram_range *range, struct sim_error *error)
{
    struct machine *m = session->machine;
    if (!target_find(&session->firmware.symbols, m, name, target, error)) {
        return false;
    }
    const struct variable *variable = &target->variable;
    const struct memory *memory = memory_find(m, variable->address, &range->offset);
    if (memory == NULL || memory->config->kind != MEMORY_RAM ||
        variable->size > memory->config->size - range->offset) {
        return sim_fail(error,
                        "%.60s (%" PRIu32 " bytes at 0x%08" PRIx32 ") does not lie in RAM, so "
                        "it cannot be fed",
                        name, variable->size, variable->address);
    }
    if (variable->size == 0 || variable->bit_count != 0) {
        return sim_fail(error, "%.60s has no whole bytes to feed: give ADDRESS:SIZE", name);
    }
    range->memory = (unsigned)(memory - m->memories);
    range->size = variable->size;
    return true;
}

/* "r0:64" stands for the address that the register holds now. */
static const char *follow_register(struct session *session, const char *name)
{
    const struct machine *m = session->machine;
    size_t length = strcspn(name, ":");
    unsigned number;
    if (name[length] != ':' || name[length + 1] == ':' ||
        !find_core_register(m, name, length, &number)) {
        return name;
    }
    return pool_format(&session->pool, "0x%08" PRIx32 "%s", m->chip->cpu->read_register(m, number),
                       name + length);
}

/* 0 unless it can hold a count. */
static uint64_t highest_count(struct session *session, const struct variable *variable)
{
    struct sim_error ignored;
    struct value *value = variable_read(&session->firmware.symbols, session->machine, variable,
                                        (struct value_limits){.depth = 1}, &ignored);
    uint64_t highest = 0;
    if (value != NULL && variable->size <= sizeof(highest) &&
        (value->kind == VALUE_SIGNED || value->kind == VALUE_UNSIGNED ||
         value->kind == VALUE_CHAR || value->kind == VALUE_BYTES)) {
        highest = UINT64_MAX >> (CHAR_BIT * (sizeof(highest) - variable->size) + value->is_signed);
    }
    value_free(value);
    return highest;
}

static bool find_length(struct session *session, const char *name, struct feed_buffer *buffer,
                        struct sim_error *error)
{
    buffer->length_is_register =
        find_core_register(session->machine, name, strlen(name), &buffer->length_register);
    if (buffer->length_is_register) {
        return true;
    }
    struct target target;
    if (!find_in_ram(session, name, &target, &buffer->length, error)) {
        return false;
    }
    uint64_t highest = highest_count(session, &target.variable);
    buffer->bytes.size = (uint32_t)min_u64(buffer->bytes.size, highest);
    return highest > 0 || sim_fail(error,
                                   "%.60s cannot hold a buffer's length: name an integer "
                                   "variable, or a core register such as r1",
                                   name);
}

static bool is_pointer(struct session *session, const struct variable *variable)
{
    struct sim_error ignored;
    struct value *value = variable_read(&session->firmware.symbols, session->machine, variable,
                                        (struct value_limits){1, 1, 1}, &ignored);
    bool points = value != NULL && value->kind == VALUE_POINTER;
    value_free(value);
    return points;
}

bool feed_buffer_find(struct session *session, const Mcufarm__V1__BufferFeed *message,
                      struct feed_buffer *buffer, struct sim_error *error)
{
    *buffer = (struct feed_buffer){0};
    if (message->name[0] == '\0') {
        return sim_fail(error, "say which buffer to feed: give a variable's `name`, or "
                               "ADDRESS:SIZE");
    }
    struct target target;
    if (!find_in_ram(session, follow_register(session, message->name), &target, &buffer->bytes,
                     error)) {
        return false;
    }
    if (is_pointer(session, &target.variable)) {
        return sim_fail(error,
                        "%.60s is a pointer, not a buffer: name the array that it points to, or "
                        "give ADDRESS:SIZE",
                        message->name);
    }
    return message->length[0] == '\0' || find_length(session, message->length, buffer, error);
}

static bool follows_pointer(const char *name)
{
    return strstr(name, "->") != NULL || strpbrk(name, "*[") != NULL;
}

bool feed_buffer_may_move(struct session *session, const Mcufarm__V1__BufferFeed *message)
{
    return follow_register(session, message->name) != message->name ||
           follows_pointer(message->name) || follows_pointer(message->length);
}

bool feed_buffer_check_names(struct session *session, const Mcufarm__V1__BufferFeed *message,
                             struct sim_error *error)
{
    struct symbol_set *set = &session->firmware.symbols;
    struct machine *m = session->machine;
    const char *name = follow_register(session, message->name);
    const char *length = message->length;
    unsigned number;
    /* What a register holds now may be no address at all. */
    return (name != message->name || target_check(set, m, name, error)) &&
           (length[0] == '\0' || find_core_register(m, length, strlen(length), &number) ||
            target_check(set, m, length, error));
}

void feed_buffer_fill(const struct feed_buffer *buffer, struct machine *m, const uint8_t *bytes,
                      size_t size)
{
    uint64_t count = min_u64(size, buffer->bytes.size);
    memory_write(&m->memories[buffer->bytes.memory], buffer->bytes.offset, bytes, count);
    if (buffer->length_is_register) {
        m->chip->cpu->write_register(m, buffer->length_register, (uint32_t)count);
    } else if (buffer->length.size > 0) {
        memory_write(&m->memories[buffer->length.memory], buffer->length.offset, &count,
                     buffer->length.size);
    }
}
