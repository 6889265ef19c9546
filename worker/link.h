/* The way to the broker, which is all that a template or worker has of the outside. */
#pragma once

#include "proto/wire/worker_link.h"
#include "proto/worker.pb-c.h"
#include "sim/core/base.h"

enum {
    LINK_MESSAGE_BYTES = 768
};

/* Ends the process if the broker has gone. */
void link_send(const Mcufarm__Worker__Reply *reply);

/* Refuses the present command. `code` is one of proto/wire/errors.h. */
void link_refuse(const char *code, const char *format, ...) PRINTF_LIKE(2);

struct refusal {
    const char *code;
    char message[LINK_MESSAGE_BYTES];
};

/* From now on link_refuse sends nothing, but writes here. NULL ends that. */
void link_hold_refusal(struct refusal *refusal);

/* Tells the broker why, and ends the process. */
_Noreturn void link_fatal(const char *format, ...) PRINTF_LIKE(1);

/* Zeroed memory for `count` things, or link_fatal. */
void *link_calloc(size_t count, size_t size);
