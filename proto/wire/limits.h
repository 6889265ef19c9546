/* Limits of the protocol that both of its ends need to know. docs/protocol.md has them all. */
#pragma once

enum {
    WIRE_MIB = 1024 * 1024,
    WIRE_IMAGE_MAX_BYTES = 64 * WIRE_MIB,
    WIRE_FRAME_MAX_BYTES = WIRE_IMAGE_MAX_BYTES + WIRE_MIB,      /* not counting the length */
    WIRE_EXPORT_MAX_BYTES = WIRE_FRAME_MAX_BYTES - WIRE_MIB / 2, /* a snapshot's file */
    WIRE_INPUT_MAX_BYTES = WIRE_MIB,                             /* queued in one session */
    WIRE_MEMORY_MAX_BYTES = WIRE_MIB,                            /* in one read or write */
    WIRE_CONSOLE_MAX_BYTES = 4 * WIRE_MIB,                       /* in a run's result */
    WIRE_SESSION_MAX_IMAGES = 8,
    WIRE_SESSION_MAX_CONTENTS = 8, /* parts that have a `contents_image` */
    WIRE_EDGE_MAP_SIZE = 1 << 16,  /* of try_input's `edges` */
    WIRE_FORK_MAX_COUNT = 1024,
    WIRE_TRACE_DEFAULT_EVENTS = 10000,
    WIRE_TRACE_MAX_EVENTS = 100000,
    WIRE_TRACE_DEFAULT_PAGE = 200,
    WIRE_TRACE_MAX_PAGE = 1000,
    WIRE_WAVEFORM_DEFAULT_CHANGES = 10 * 1000 * 1000,
    WIRE_WAVEFORM_MAX_CHANGES = 100 * 1000 * 1000,
    /* Enough `spare_bytes` (frame.h) for any response of a server. */
    WIRE_RESPONSE_SPARE_BYTES = 128 * WIRE_MIB,
};
