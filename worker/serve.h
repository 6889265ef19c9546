/* A confined worker's life: one session, and one reply to each of the broker's commands. */
#pragma once

#include "sim/core/cpu.h"

/* Returns when the broker closes the socket. */
void serve_session(const struct code_memory *code);
