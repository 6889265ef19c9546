/* A variable's tree of values, as one line of text and as a flat list. */
#include <stdio.h>
#include <string.h>

#include "worker/verbs/naming.h"

enum {
    TEXT_MAX_BYTES = 128 * KIB,
    VALUES_MAX = 8192,
};

struct flattening {
    struct pool *pool;
    Mcufarm__V1__Variable *out;
    size_t room_bytes;
    char *text; /* of TEXT_MAX_BYTES, for one line at a time */
    size_t length;
};

static void append(struct flattening *flat, const char *text)
{
    static const char more[] = "...";
    size_t room = TEXT_MAX_BYTES - flat->length;
    if (strlen(text) + sizeof(more) <= room) {
        flat->length = (size_t)(stpcpy(flat->text + flat->length, text) - flat->text);
    } else if (room > 0) {
        memcpy(flat->text + flat->length, more, sizeof(more));
        flat->length = TEXT_MAX_BYTES;
        flat->out->cut = true;
    }
}

/* NOLINTBEGIN(misc-no-recursion): bounded by the limit on a value's depth */
static void append_value(struct flattening *flat, const struct value *value)
{
    flat->out->cut |= value->is_cut;
    if (value->kind < VALUE_STRUCT) {
        append(flat, value->text);
        append(flat, value->is_cut ? "..." : "");
        return;
    }
    append(flat, "{");
    for (unsigned i = 0; i < value->child_count; i++) {
        const struct value *child = &value->children[i];
        append(flat, i > 0 ? ", " : "");
        if (value->kind != VALUE_ARRAY && child->name[0] != '\0') {
            append(flat, child->name);
            append(flat, " = ");
        }
        append_value(flat, child);
    }
    if (value->is_cut) {
        append(flat, value->child_count > 0 ? ", ..." : "...");
    }
    append(flat, "}");
}

static char *text_of(struct flattening *flat, const struct value *value)
{
    flat->length = 0;
    flat->text[0] = '\0';
    append_value(flat, value);
    return flat->text;
}

static void set_number(const struct value *value, Mcufarm__V1__Value *out)
{
    if (value->kind == VALUE_FLOAT) {
        out->number_case = MCUFARM__V1__VALUE__NUMBER_REAL;
        out->real = value->real;
    } else if (value->kind <= VALUE_POINTER && (value->is_signed || value->integer <= INT64_MAX)) {
        out->number_case = MCUFARM__V1__VALUE__NUMBER_INTEGER;
        out->integer = (int64_t)value->integer;
    } else if (value->kind <= VALUE_POINTER) {
        out->number_case = MCUFARM__V1__VALUE__NUMBER_LARGE_INTEGER;
        out->large_integer = value->integer;
    }
}

static void add_leaf(struct flattening *flat, const struct value *value, char *path)
{
    const char *text = text_of(flat, value);
    if (flat->out->n_values == VALUES_MAX ||
        !naming_has_room(&flat->room_bytes, strlen(path) + strlen(value->type) + strlen(text))) {
        flat->out->cut = true;
        return;
    }
    Mcufarm__V1__Value *out = pool_message(flat->pool, &mcufarm__v1__value__descriptor);
    out->name = path;
    out->type = pool_format(flat->pool, "%s", value->type);
    out->kind = (char *)value_kind_name(value->kind);
    out->text = pool_format(flat->pool, "%s", text);
    out->address = value->address;
    out->size_bytes = value->size;
    set_number(value, out);
    flat->out->values[flat->out->n_values++] = out;
}

/* A path that target_find takes: the members of "*head" are "head->...". */
static char *path_of(struct pool *pool, char *parent, const struct value *child)
{
    if (child->name[0] == '\0') {
        return parent;
    }
    if (child->name[0] == '[') {
        return pool_format(pool, parent[0] == '*' ? "%s[0]%s" : "%s%s", parent + (parent[0] == '*'),
                           child->name);
    }
    return pool_format(pool, parent[0] == '*' ? "%s->%s" : "%s.%s", parent + (parent[0] == '*'),
                       child->name);
}

static void add_leaves(struct flattening *flat, const struct value *value, char *path)
{
    bool holds_numbers = value->kind == VALUE_ARRAY && value->child_count > 0 &&
                         value->children[0].kind <= VALUE_POINTER;
    if (value->child_count == 0 || holds_numbers) {
        add_leaf(flat, value, path);
        return;
    }
    for (unsigned i = 0; i < value->child_count; i++) {
        if (flat->room_bytes == 0) {
            flat->out->cut = true;
            return;
        }
        add_leaves(flat, &value->children[i], path_of(flat->pool, path, &value->children[i]));
    }
}

static size_t count_values(const struct value *value)
{
    size_t count = 1;
    for (unsigned i = 0; i < value->child_count; i++) {
        count += count_values(&value->children[i]);
    }
    return count;
}
/* NOLINTEND(misc-no-recursion) */

static bool find_target(struct session *session, struct value_source *source,
                        struct sim_error *error)
{
    struct symbol_set *set = &session->firmware.symbols;
    struct target target;
    if (!target_find(set, session->machine, source->name, &target, error)) {
        return false;
    }
    if (target.path.device != NULL && target.path.reg == NULL) {
        return sim_fail(error,
                        "%s is a whole peripheral: name one of its registers, or read it as a "
                        "peripheral",
                        target.path.device->config->name);
    }
    source->variable = target.variable;
    /* Of several images, a name means that of the one that is running. */
    source->is_fixed = !target.variable.is_pointed_to && set->count <= 1;
    return true;
}

static struct value *read_target(struct session *session, struct value_source *source,
                                 struct value_limits limits, struct sim_error *error)
{
    if (!source->is_fixed && !find_target(session, source, error)) {
        return NULL;
    }
    limits.values = VALUES_MAX;
    return variable_read(&session->firmware.symbols, session->machine, &source->variable, limits,
                         error);
}

Mcufarm__V1__Variable *values_describe(struct session *session, struct value_source *source,
                                       struct value_limits limits, size_t *room_bytes)
{
    struct pool *pool = &session->pool;
    Mcufarm__V1__Variable *out = pool_message(pool, &mcufarm__v1__variable__descriptor);
    out->name = (char *)source->name;
    struct sim_error error;
    struct value *value = read_target(session, source, limits, &error);
    if (value == NULL) {
        out->has_error_case = MCUFARM__V1__VARIABLE__HAS_ERROR_ERROR;
        out->error = pool_format(pool, "%s", error.message);
        return out;
    }
    out->type = pool_format(pool, "%s", value->type);
    out->address = value->address;
    out->size_bytes = value->size;
    out->values = pool_list(pool, count_values(value));

    char line[TEXT_MAX_BYTES];
    struct flattening flat = {pool, out, *room_bytes, line, 0};
    const char *text = text_of(&flat, value);
    out->text =
        naming_has_room(&flat.room_bytes, strlen(text)) ? pool_format(pool, "%s", text) : "...";
    add_leaves(&flat, value, out->name);
    *room_bytes = flat.room_bytes;
    value_free(value);
    return out;
}

char *values_format_scalar(struct session *session, struct pool *pool,
                           const struct variable *variable)
{
    struct sim_error error;
    struct value *value = variable_read(&session->firmware.symbols, session->machine, variable,
                                        (struct value_limits){.values = 1}, &error);
    if (value == NULL) {
        return NULL;
    }
    char *text = value->kind <= VALUE_POINTER ? pool_format(pool, "%s", value->text) : NULL;
    value_free(value);
    return text;
}
