/* Unix sockets on which clients are accepted. */
#pragma once

#include "broker/server/base.h"

struct broker;

/* Replaces a socket file that nobody listens on, and nothing else. `path` must last. */
bool listener_open(struct broker *broker, const char *path, struct failure *failure);

/* Removes the socket files too. */
void listener_close_all(struct broker *broker);
