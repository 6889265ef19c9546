/* The console: what UARTs, semihosting, the ITM and RTT put out, and the client's input on its way
 * in. */
#pragma once

#include "sim/core/base.h"

struct machine;

enum {
    CONSOLE_INPUT_MAX = 1 * MIB, /* queued bytes, over all UARTs */
    CONSOLE_CHUNKS_MAX = 256,    /* queued inputs that differ in their UART, pace or hold */
    CONSOLE_PATTERN_MAX = 1024,  /* the longest `until` or `after` text */
};

enum input_pace {
    PACE_READY, /* each byte once the receiver can take it */
    PACE_LINE,  /* back to back, from when the receiver first listens */
};

struct console_input {
    const char *uart; /* NULL: the one that last transmitted, else the first that listens */
    const uint8_t *bytes;
    size_t size;
    enum input_pace pace;
    const uint8_t *after; /* hold the bytes until the console has shown this, from now on */
    size_t after_size;
};

/* Queues input behind what is queued already. The queue is part of the state. Fails, queueing
 * nothing, for an unknown UART (naming those that exist) or a full queue. */
bool console_queue_input(struct machine *m, const struct console_input *input,
                         struct sim_error *error);
size_t console_queued_bytes(const struct machine *m);

/* The output since the last call. It stays valid until the machine next runs. */
const uint8_t *console_take_output(struct machine *m, size_t *size);
size_t console_output_size(const struct machine *m);
/* Adds to the output that waits to be taken, and does nothing else. */
void console_keep(struct machine *m, const uint8_t *bytes, size_t size);

/* Forgets earlier output, and calls machine_request_stop(STOP_MATCHED) once new output contains
 * `text`, which is copied. A size of 0 looks for nothing. */
void console_watch_for(struct machine *m, const uint8_t *text, size_t size);

/* For semihosting, the ITM and RTT: puts bytes out; takes the next byte of input that names no UART
 * and is not held, if there is one. */
void console_write(struct machine *m, const uint8_t *bytes, size_t size);
bool console_read(struct machine *m, uint8_t *byte);
bool console_can_read(const struct machine *m);
