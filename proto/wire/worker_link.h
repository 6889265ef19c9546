/* Constants of the link between the broker and a template or worker (proto/worker.proto). */
#pragma once

#include "proto/wire/limits.h"

enum {
    WORKER_LINK_FD = 3,                    /* the only descriptor of a template or worker */
    WORKER_FRAME_MAX_BYTES = 4 * WIRE_MIB, /* of a reply */
    WORKER_SPARE_BYTES = 4 * WIRE_MIB,
    /* A command may bring all the inputs of a sweep. */
    WORKER_COMMAND_MAX_BYTES = WIRE_FRAME_MAX_BYTES + 4 * WIRE_MIB,
    WORKER_COMMAND_SPARE_BYTES = 64 * WIRE_MIB,
    WORKER_SNAPSHOT_MAX_BYTES = 64 * WIRE_MIB,
};

/* Makes mcufarm-worker only try its confinement, and send a Reply that says how each step went. */
#define WORKER_REPORT_FLAG "--report"
