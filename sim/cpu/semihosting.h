/* Semihosting: the console, exit and the clock. No call ever reaches a host file or command. */
#pragma once

#include "sim/core/device.h"

extern const struct device_model semihosting;

enum semihosting_outcome {
    SEMIHOSTING_DONE,    /* `result` goes to the first argument register */
    SEMIHOSTING_BLOCKED, /* nothing was done: call again once console_can_read */
    SEMIHOSTING_EXITED,  /* `result` is the exit code */
};

enum semihosting_outcome semihosting_call(struct device *dev, uint32_t operation, uint32_t argument,
                                          uint32_t *result);
