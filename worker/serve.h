/* A confined worker's life: one session, and one reply to each of the broker's commands. */
#pragma once

#include "proto/worker.pb-c.h"
#include "sim/core/cpu.h"

struct session;

/* Returns when the broker closes the socket. */
void serve_session(const struct code_memory *code);

/* For a handler that keeps its place from one quantum to the next, and has sent its reply: frees
 * the present command, and returns the next of its kind. A report may come between them. If another
 * kind comes, or none, it returns NULL, and the handler is to return without a reply. */
const Mcufarm__Worker__Command *serve_await_same(struct session *session);
