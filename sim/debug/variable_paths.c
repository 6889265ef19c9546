/* From a variable to a part of it: members, elements, and what pointers point to. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/core/machine.h"
#include "sim/core/names.h"
#include "sim/debug/globals.h"
#include "sim/debug/spelling.h"
#include "sim/debug/types.h"

enum {
    /* Members without a name that one search may enter. */
    MAX_ANONYMOUS_MEMBERS = 256,
    SHOWN_PATH_BYTES = 64,
};

struct path {
    struct machine *m;
    bool has_followed_pointer;
    const char *start;
    const char *next;
    struct variable variable;
    bool types_only;               /* pointers are not read, so its address means nothing */
    char walked[SHOWN_PATH_BYTES]; /* for messages: what led to `variable` */
    struct sim_error *error;
};

static bool refuse_type(const struct path *path, const char *complaint)
{
    char type[TYPE_NAME_BYTES];
    type_name(&path->variable, type);
    if (type[0] == '\0') {
        return sim_fail(path->error, "the type of %s is not known: build with -g", path->walked);
    }
    return sim_fail(path->error, "%s has the type %s, which %s", path->walked, type, complaint);
}

static bool follow_pointer(struct path *path, uint32_t index)
{
    struct shape shape = type_shape(&path->variable);
    uint64_t address = 0;
    if (shape.kind != VALUE_POINTER) {
        return refuse_type(path, "is neither a pointer nor an array");
    }
    if (!path->types_only &&
        !variable_read_integer(path->m, &path->variable, &address, path->error)) {
        return false;
    }
    if (!path->types_only && address == 0) {
        return sim_fail(path->error, "%s is a null pointer", path->walked);
    }
    struct variable target = type_apply(path->variable.image, &shape.entry, address);
    type_complete(&target);
    if (target.size == 0) {
        return refuse_type(path, "points to nothing of a known size");
    }
    target.address += index * target.size;
    path->variable = target;
    path->has_followed_pointer = true;
    return true;
}

static bool take_element(struct path *path, uint32_t index)
{
    struct variable *variable = &path->variable;
    struct shape shape = type_shape(variable);
    if (shape.is_typed && shape.kind != VALUE_ARRAY) {
        return follow_pointer(path, index);
    }
    int64_t count = shape.is_typed ? type_element_count(variable) : variable->size;
    if (count != UNKNOWN_COUNT && index >= count) {
        return sim_fail(path->error,
                        "the %s of %s are [0] to [%" PRId64 "], so there is no [%" PRIu32 "]",
                        shape.is_typed ? "elements" : "bytes", path->walked, count - 1, index);
    }
    if (shape.is_typed) {
        *variable = type_element(variable, index);
    } else {
        variable->address += index;
        variable->size = 1;
    }
    return true;
}

static bool find_member(struct path *path, const char *name, struct name_list *others)
{
    struct variable wholes[MAX_ANONYMOUS_MEMBERS] = {path->variable};
    for (unsigned next = 0, count = 1; next < count; next++) {
        struct members members = {.m = path->m, .whole = wholes[next]};
        while (members_next(&members)) {
            if (strcmp(members.name, name) == 0) {
                path->variable = members.member;
                return true;
            }
            if (members.name[0] != '\0') {
                name_list_add(others, members.name);
            } else if (count < MAX_ANONYMOUS_MEMBERS) {
                wholes[count++] = members.member;
            }
        }
    }
    return false;
}

static bool refuse_syntax(const struct path *path)
{
    return sim_fail(path->error,
                    "cannot read \"%.60s\" at \"%.40s\": a name may be followed by .member, "
                    "->member and [number]",
                    path->start, path->next);
}

/* As in a debugger, "." and "->" both serve structs and pointers to them. */
static bool step_to_member(struct path *path, const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_') {
        length++;
    }
    if (length == 0) {
        return refuse_syntax(path);
    }
    char name[NAME_MAX_BYTES];
    /* Rust's DWARF calls the parts of a tuple "__0" and so on. */
    snprintf(name, sizeof(name), "%s%.*s", isdigit((unsigned char)text[0]) ? "__" : "", (int)length,
             text);
    path->next = text + length;
    if (type_shape(&path->variable).kind == VALUE_POINTER && !follow_pointer(path, 0)) {
        return false;
    }
    enum value_kind kind = type_shape(&path->variable).kind;
    if (kind != VALUE_STRUCT && kind != VALUE_UNION) {
        return refuse_type(path, "has no members");
    }
    struct name_list others = {0};
    return find_member(path, name, &others) ||
           sim_fail(path->error, "%.40s has no member \"%.24s\"; it has: %s", path->walked, name,
                    name_list_text(&others));
}

static bool step_to_element(struct path *path, const char *text)
{
    char *end = NULL;
    unsigned long long index = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)text[0]) || *end != ']' || index > UINT32_MAX) {
        return refuse_syntax(path);
    }
    path->next = end + 1;
    return take_element(path, index);
}

static bool step(struct path *path)
{
    const char *next = path->next;
    if (next[0] == '[') {
        return step_to_element(path, next + 1);
    }
    if (next[0] == '.') {
        return step_to_member(path, next + 1);
    }
    return strncmp(next, "->", 2) == 0 ? step_to_member(path, next + 2) : refuse_syntax(path);
}

static bool find_whole(struct symbol_set *set, struct path *path)
{
    char text[NAME_MAX_BYTES];
    snprintf(text, sizeof(text), "%s", path->start);
    const char *file = NULL;
    char *name = spelling_split_file(text, &file);
    name[strcspn(name, ".[- ")] = '\0';
    path->next = path->start + (name - text) + strlen(name);
    if (name[0] == '\0') {
        return refuse_syntax(path);
    }
    /* A bootloader and its application have many names in common. */
    struct symbols *running = symbol_set_running(set, path->m->chip->cpu->pc(path->m));
    return globals_find(set, running, file, name, &path->variable, path->error);
}

static bool walk_path(struct symbol_set *set, struct machine *m, const char *path, bool types_only,
                      struct variable *variable, struct sim_error *error)
{
    if (strlen(path) >= NAME_MAX_BYTES) {
        return sim_fail(error, "a variable's path must be under %d bytes", NAME_MAX_BYTES);
    }
    size_t stars = strspn(path, "*");
    struct path walk = {.m = m, .start = path + stars, .types_only = types_only, .error = error};
    bool ok = find_whole(set, &walk);
    while (ok && (*walk.next != '\0' || stars != 0)) {
        snprintf(walk.walked, sizeof(walk.walked), "%.*s", (int)(walk.next - walk.start),
                 walk.start);
        if (*walk.next != '\0') {
            ok = step(&walk);
        } else {
            ok = take_element(&walk, 0);
            stars--;
        }
    }
    *variable = walk.variable;
    variable->is_pointed_to = walk.has_followed_pointer;
    return ok;
}

bool variable_resolve(struct symbol_set *set, struct machine *m, const char *path,
                      struct variable *variable, struct sim_error *error)
{
    return walk_path(set, m, path, false, variable, error);
}

bool variable_check(struct symbol_set *set, struct machine *m, const char *path,
                    struct sim_error *error)
{
    struct variable variable;
    return walk_path(set, m, path, true, &variable, error);
}
