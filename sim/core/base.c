/* The simulator's error type. */
#include "sim/core/base.h"

#include <stdarg.h>
#include <stdio.h>

bool sim_fail(struct sim_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    return false;
}
