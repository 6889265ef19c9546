/* What a run reads as it ends. */
#include "worker/verbs/naming.h"

struct chosen_readings {
    struct selection pins;
    struct selection parts;
    struct value_source *variables;
    size_t variable_count;
    char **peripherals;
    size_t peripheral_count;
    bool stacks;
};

static char **copy_names(struct pool *pool, char *const *names, size_t count)
{
    char **copies = pool_list(pool, count);
    for (size_t i = 0; i < count; i++) {
        copies[i] = pool_format(pool, "%s", names[i]);
    }
    return copies;
}

static bool check_names(struct session *session, const Mcufarm__V1__RunRequest *request)
{
    struct sim_error error;
    bool ok = variables_check_count(request->n_read_variables, &error) &&
              peripherals_describe(session, request->read_peripherals, request->n_read_peripherals,
                                   &error) != NULL;
    for (size_t i = 0; ok && i < request->n_read_variables; i++) {
        ok = target_check(&session->firmware.symbols, session->machine, request->read_variables[i],
                          &error);
    }
    return ok || reply_invalid(&error);
}

bool readings_choose(struct session *session, const Mcufarm__V1__RunRequest *request)
{
    session->readings = NULL;
    if (request->n_read_pins == 0 && request->n_read_parts == 0 && request->n_read_variables == 0 &&
        request->n_read_peripherals == 0 && !request->read_stacks) {
        return true;
    }
    const struct machine *m = session->machine;
    struct pool *pool = &session->run_pool;
    struct chosen_readings *chosen = pool_take(pool, 1, sizeof(*chosen));
    if (!probing_select_pins(m, request->read_pins, request->n_read_pins, &chosen->pins) ||
        !probing_select_parts(m, request->read_parts, request->n_read_parts, &chosen->parts) ||
        !check_names(session, request)) {
        return false;
    }
    chosen->variables = pool_take(pool, request->n_read_variables, sizeof(*chosen->variables));
    for (size_t i = 0; i < request->n_read_variables; i++) {
        chosen->variables[i].name = pool_format(pool, "%s", request->read_variables[i]);
    }
    chosen->variable_count = request->n_read_variables;
    chosen->peripherals = copy_names(pool, request->read_peripherals, request->n_read_peripherals);
    chosen->peripheral_count = request->n_read_peripherals;
    chosen->stacks = request->read_stacks;
    session->readings = chosen;
    return true;
}

Mcufarm__V1__Readings *readings_take(struct session *session)
{
    const struct chosen_readings *chosen = session->readings;
    if (chosen == NULL) {
        return NULL;
    }
    Mcufarm__V1__Readings *readings =
        pool_message(&session->pool, &mcufarm__v1__readings__descriptor);
    readings->pins = probing_describe_pins(session, &chosen->pins);
    readings->n_pins = chosen->pins.count;
    readings->parts = probing_describe_parts(session, &chosen->parts);
    readings->n_parts = chosen->parts.count;
    size_t room_bytes = NAMED_MAX_BYTES / 4; /* the result has much else */
    readings->variables = pool_list(&session->pool, chosen->variable_count);
    readings->n_variables = chosen->variable_count;
    for (size_t i = 0; i < chosen->variable_count; i++) {
        readings->variables[i] =
            values_describe(session, &chosen->variables[i], (struct value_limits){0}, &room_bytes);
    }
    struct sim_error error;
    readings->peripherals =
        peripherals_describe(session, chosen->peripherals, chosen->peripheral_count, &error);
    readings->n_peripherals = chosen->peripheral_count;
    if (chosen->stacks) {
        readings->stacks = measures_describe_stacks(session, &readings->n_stacks);
    }
    return readings;
}
