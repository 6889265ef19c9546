/* The broker's bounds. docs/limits.md lists them for clients. */
#pragma once

#include "proto/wire/limits.h"

enum {
    /* At any of these three, a connection is not read from until it is below again. */
    CONNECTION_MAX_CALLS = 128,
    CONNECTION_MAX_REQUEST_BYTES = 8 * WIRE_MIB,
    CONNECTION_MAX_OUTPUT_BYTES = WIRE_MIB,

    REQUEST_MAX_BYTES = 2 * WIRE_MIB, /* unless the verb takes large ones */
    REQUEST_SPARE_BYTES = WIRE_MIB,

    SESSION_MAX_WAITING_CALLS = 256,
    IMAGE_NAME_MAX_BYTES = 255,
    LABELS_MAX_COUNT = 16,
    LABELS_MAX_BYTES = 2048, /* keys and values together */

    /* Long enough for the exchange of messages around it to cost about a percent. */
    QUANTUM_US = 5000,
    WORKER_TIMEOUT_DEFAULT_MS = 10000,
};
