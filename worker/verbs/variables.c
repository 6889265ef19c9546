/* Reading, writing and listing the firmware's variables. */
#include <stdlib.h>
#include <string.h>

#include "sim/core/bus.h"
#include "worker/verbs/naming.h"

enum {
    LISTED_MAX = NAMED_MAX_BYTES / ITEM_BYTES
};

bool variables_check_count(size_t count, struct sim_error *error)
{
    return count <= VARIABLE_NAMES_MAX ||
           sim_fail(error, "a request may name at most %d variables", VARIABLE_NAMES_MAX);
}

void variables_read(struct session *session, const Mcufarm__V1__ReadVariablesRequest *request)
{
    struct sim_error error;
    if (!variables_check_count(request->n_names, &error)) {
        reply_invalid(&error);
        return;
    }
    Mcufarm__V1__ReadVariablesReply body = MCUFARM__V1__READ_VARIABLES_REPLY__INIT;
    body.variables = pool_list(&session->pool, request->n_names);
    body.n_variables = request->n_names;
    struct value_limits limits = {.depth = request->max_depth, .elements = request->max_elements};
    size_t room_bytes = NAMED_MAX_BYTES;
    for (size_t i = 0; i < request->n_names; i++) {
        struct value_source source = {.name = request->names[i]};
        body.variables[i] = values_describe(session, &source, limits, &room_bytes);
        if (body.variables[i]->has_error_case == MCUFARM__V1__VARIABLE__HAS_ERROR_ERROR) {
            link_refuse(WIRE_ERROR_INVALID_ARGUMENT, "%s", body.variables[i]->error);
            return;
        }
    }
    reply_answer(session, &body.base);
}

struct assignment {
    struct variable variable;
    struct scalar scalar;
};

static bool prepare(struct session *session, const Mcufarm__V1__NamedValue *given,
                    struct assignment *assignment, struct sim_error *error)
{
    struct symbol_set *set = &session->firmware.symbols;
    struct target target;
    if (!target_find(set, session->machine, given->name, &target, error)) {
        return false;
    }
    if (target.path.field != NULL) {
        return sim_fail(error,
                        "%.60s is a field, and writing it could set off the others: write "
                        "the whole register",
                        given->name);
    }
    assignment->variable = target.variable;
    return variable_parse(set, &target.variable, given->value, &assignment->scalar, error) &&
           bus_debug_check(session->machine, target.variable.address, target.variable.size, true,
                           error);
}

static void assign(struct machine *m, const struct assignment *assignment)
{
    const struct variable *variable = &assignment->variable;
    const struct scalar *scalar = &assignment->scalar;
    uint8_t bytes[SCALAR_MAX_BYTES];
    struct sim_error error;
    (void)bus_debug_read(m, variable->address, bytes, variable->size, &error);
    for (uint32_t i = 0; i < variable->size; i++) {
        bytes[i] = (bytes[i] & ~scalar->mask[i]) | scalar->bytes[i];
    }
    (void)bus_debug_write(m, variable->address, bytes, variable->size, &error);
}

void variables_write(struct session *session, const Mcufarm__V1__WriteVariablesRequest *request)
{
    struct assignment assignments[VARIABLE_NAMES_MAX] = {0};
    struct sim_error error;
    bool ok = variables_check_count(request->n_variables, &error);
    for (size_t i = 0; ok && i < request->n_variables; i++) {
        ok = prepare(session, request->variables[i], &assignments[i], &error);
    }
    if (!ok) {
        reply_invalid(&error);
        return;
    }
    for (size_t i = 0; i < request->n_variables; i++) {
        assign(session->machine, &assignments[i]);
    }
    Mcufarm__V1__Done done = MCUFARM__V1__DONE__INIT;
    reply_answer(session, &done.base);
}

struct listing {
    struct pool *pool;
    const char *containing;
    size_t room_bytes;
    bool has_any;
    Mcufarm__V1__ListVariablesReply body;
};

static bool list_entry(void *context, const struct variable_entry *entry)
{
    struct listing *listing = context;
    listing->has_any = true;
    const char *file = basename(entry->file);
    if (strcasestr(entry->name, listing->containing) == NULL &&
        strcasestr(strchr(listing->containing, '/') ? entry->file : file, listing->containing) ==
            NULL) {
        return true;
    }
    if (!naming_has_room(&listing->room_bytes,
                         strlen(entry->name) + strlen(entry->type) + strlen(entry->file))) {
        listing->body.variables_dropped++;
        return true;
    }
    Mcufarm__V1__VariableSummary *out =
        pool_message(listing->pool, &mcufarm__v1__variable_summary__descriptor);
    out->name = pool_format(listing->pool, "%s", entry->name);
    out->type = pool_format(listing->pool, "%s", entry->type);
    out->file = pool_format(listing->pool, "%s", entry->file);
    out->line = entry->line;
    out->address = entry->address;
    out->size_bytes = entry->size;
    listing->body.variables[listing->body.n_variables++] = out;
    return true;
}

static int compare_names(const void *first, const void *second)
{
    const Mcufarm__V1__VariableSummary *const *a = first;
    const Mcufarm__V1__VariableSummary *const *b = second;
    int order = strcmp((*a)->name, (*b)->name);
    return order != 0 ? order : ((*a)->address > (*b)->address) - ((*a)->address < (*b)->address);
}

void variables_list(struct session *session, const Mcufarm__V1__ListVariablesRequest *request)
{
    struct listing listing = {&session->pool, request->containing, NAMED_MAX_BYTES, false,
                              MCUFARM__V1__LIST_VARIABLES_REPLY__INIT};
    listing.body.variables = pool_list(&session->pool, LISTED_MAX);
    variables_each(&session->firmware.symbols, list_entry, &listing);
    if (!listing.has_any) {
        link_refuse(WIRE_ERROR_INVALID_ARGUMENT,
                    "the images name no variables: give an ELF built with -g, or read by address");
        return;
    }
    qsort(listing.body.variables, listing.body.n_variables, sizeof(void *), compare_names);
    reply_answer(session, &listing.body.base);
}
