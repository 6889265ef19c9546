/* The seccomp filter of a worker: a short list of allowed calls. Any other kills the process. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/* Both set errno on failure. The program's memory is kept for the life of the process. */
bool filter_build(struct sock_fprog *program);
bool filter_load(const struct sock_fprog *program);
