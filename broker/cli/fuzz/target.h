/* What `fuzz` and `afl` share: the start and the target that their options describe, and a session
 * in which single inputs are tried. */
#pragma once

#include "broker/cli/images.h"
#include "broker/cli/messages.h"

#define OPTIONS_TARGET                                                                  \
    OPTION_BOARD, OPTION_FROM, OPTION_PART, OPTION_ENGINE, OPTION_LENIENT, OPTION_SEED, \
        OPTIONS_INPUT, OPTION_INTO, OPTION_AFTER_AT, OPTION_FAIL_AT, OPTION_DONE_AT,    \
        OPTION_SETTLE, OPTION_HANG_AFTER, OPTION_IGNORE, OPTION_MAX_LENGTH

struct target {
    struct cli *cli;
    Mcufarm__V1__Start start;
    Mcufarm__V1__FuzzTarget message;
    uint64_t max_input_bytes; /* 0 by default */
    struct images images;
    struct messages parts;
    Mcufarm__V1__Response *imported; /* the snapshot of a file */
    Mcufarm__V1__Response *created;  /* the session */
};

/* Reads the options, with the operands as the images, and asks nothing of the farm. The caller
 * frees the target, also after a failure. */
bool target_plan(struct cli *cli, struct target *target);

/* Uploads what the start needs, and makes the session. */
bool target_open(struct target *target);

/* Runs the session as far as --after or --after-at say. */
bool target_run_to_start(struct target *target);

/* Returns the reply of try_input, or NULL after reporting an error. */
Mcufarm__V1__Response *target_try(struct target *target, ProtobufCBinaryData input);

void target_close_session(struct target *target);
void target_free(struct target *target);

/* Prints a failure's findings and stop, with their source lines. */
void target_print_verdict(FILE *out, const Mcufarm__V1__FuzzFailure *failure);

bool target_is_hang(const Mcufarm__V1__FuzzFailure *failure);
