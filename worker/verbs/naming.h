/* What the verbs that look by name share with runs, which read the same things as they end. */
#pragma once

#include "worker/targets.h"
#include "worker/verbs/verbs.h"

enum {
    /* In one request. */
    VARIABLE_NAMES_MAX = 64,
    PERIPHERAL_NAMES_MAX = 32,
    /* What the things that an image names may take of a reply, which must fit in a frame, and be
     * decoded in bounded memory. Each counts as its texts and ITEM_BYTES. */
    NAMED_MAX_BYTES = 2 * WIRE_MIB,
    ITEM_BYTES = 256,
};

/* Takes an item with that much text from `room_bytes`, unless it does not fit. */
static inline bool naming_has_room(size_t *room_bytes, size_t text_bytes)
{
    bool fits = text_bytes + ITEM_BYTES <= *room_bytes;
    *room_bytes = fits ? *room_bytes - text_bytes - ITEM_BYTES : 0;
    return fits;
}

/* A name to read. The rest starts as zeros, and spares the next reading the search. */
struct value_source {
    const char *name;
    bool is_fixed; /* it means `variable` in every state */
    struct variable variable;
};

/* values.c. A variable that cannot be read gets an `error`. */
Mcufarm__V1__Variable *values_describe(struct session *session, struct value_source *source,
                                       struct value_limits limits, size_t *room_bytes);
/* A scalar's value, or else NULL. */
char *values_format_scalar(struct session *session, struct pool *pool,
                           const struct variable *variable);

/* variables.c */
bool variables_check_count(size_t count, struct sim_error *error);

/* peripherals.c. Returns NULL on failure. */
Mcufarm__V1__Peripheral **peripherals_describe(struct session *session, char *const *names,
                                               size_t count, struct sim_error *error);
