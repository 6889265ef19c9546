#include "worker/link.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/wire/frame.h"

static struct refusal *held_refusal;

void link_send(const Mcufarm__Worker__Reply *reply)
{
    if (!wire_send(WORKER_LINK_FD, &reply->base)) {
        _exit(EXIT_FAILURE);
    }
}

void link_hold_refusal(struct refusal *refusal)
{
    held_refusal = refusal;
}

void link_refuse(const char *code, const char *format, ...)
{
    char message[LINK_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    if (held_refusal != NULL) {
        held_refusal->code = code;
        memcpy(held_refusal->message, message, strlen(message) + 1);
        return;
    }

    Mcufarm__V1__Error error = MCUFARM__V1__ERROR__INIT;
    error.code = (char *)code;
    error.message = message;
    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_ERROR;
    reply.error = &error;
    link_send(&reply);
}

void link_fatal(const char *format, ...)
{
    char message[LINK_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    Mcufarm__Worker__Reply reply = MCUFARM__WORKER__REPLY__INIT;
    reply.kind_case = MCUFARM__WORKER__REPLY__KIND_FATAL;
    reply.fatal = message;
    link_send(&reply);
    _exit(EXIT_FAILURE);
}

void *link_calloc(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory == NULL) {
        link_fatal("it ran out of memory");
    }
    return memory;
}

/* Replaces the C library's, which writes to a standard error that a worker does not have. */
/* NOLINTNEXTLINE(clang-diagnostic-reserved-identifier,readability-inconsistent-declaration-parameter-name)
 */
void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function)
{
    (void)file;
    link_fatal("a bug in mcufarm: `%s` is false in %s, line %u", assertion, function, line);
}
