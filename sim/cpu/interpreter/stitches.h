/* The pieces of threaded code. Each stitch is a function that ends by calling the next, which the
 * C compiler makes a jump; if it does not, the depth is still bounded by the length of a path. */
#pragma once

#include "sim/cpu/executor.h"

/* What stitches need besides the registers. */
struct needle {
    struct machine *machine;
    uint8_t *space;
    unsigned map;
    bool host_rounds_to_nearest;
    uint32_t extra_cycles; /* of conditional instructions */
    uint32_t jump_target;
};

struct stitch;

/* Returns the stitch at which the thread was left. */
typedef const struct stitch *stitch_function(const struct stitch *s, uint32_t *registers,
                                             struct needle *needle);

struct stitch {
    stitch_function *run;
    struct ir_op op;
    uint16_t exit;  /* its number in the thread */
    uint16_t bytes; /* of an access */
};

/* For an operation that is no jump and no IR_HELPER. It leaves if it is not plain. */
stitch_function *stitch_for(const struct ir_op *op, uint32_t mode);
stitch_function *stitch_leaving_if(enum ir_condition condition);
/* Unless the condition holds, passes over as many stitches as `constant` says. */
stitch_function *stitch_skipping_unless(enum ir_condition condition);

/* These look at register a. The last two note it as the target, and one expects `constant`. */
stitch_function stitch_leave_if_zero, stitch_leave_unless_zero, stitch_jump, stitch_expect;
/* Adds `constant` to the extra cycles. */
stitch_function stitch_charge;
/* Count an edge from the address `constant`: to the way `aux`, or to register a. */
stitch_function stitch_count_way, stitch_count_target;
