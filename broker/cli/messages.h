/* The items of a request's repeated field, collected from options and from JSON files. */
#pragma once

#include "broker/cli/cli.h"

#include <jansson.h>
#include <protobuf-c/protobuf-c.h>

/* Set `type`, and leave the rest 0. */
struct messages {
    const ProtobufCMessageDescriptor *type;
    void *items; /* to assign to the field */
    size_t count;
};

/* Reads a file that holds one object or a list of them, and returns a new list, or NULL after
 * reporting an error. `what` is as for file_read. */
json_t *messages_load(struct cli *cli, const char *what, const char *path);

/* Adds a message for each object of a list, which it takes over. NULL is taken for a lack of
 * memory. An error starts with `origin`. */
bool messages_add(struct cli *cli, struct messages *messages, json_t *list, const char *origin);

/* Returns `json`, having reported a lack of memory if it is NULL. */
json_t *messages_made(struct cli *cli, json_t *json);

void messages_free(struct messages *messages);
