/* Running test firmware on QEMU, which is a reference for the CPU but not for peripherals. */
#pragma once

#include "tests/support/process.h"

/* QEMU's machine with the core of the board `board_key`, and memory where the board has it. */
const char *qemu_machine(const char *board_key);

/* Runs an ELF until it exits through semihosting. The result has the firmware's exit code, and its
 * semihosting console in `out`. `options` may be NULL. */
struct process_result qemu_run(const char *machine, const char *image_path,
                               const struct process_options *options);

/* Only starts it, with `more` arguments unless that is NULL. */
struct process qemu_start(const char *machine, const char *image_path, const char *const *more,
                          const struct process_options *options);
