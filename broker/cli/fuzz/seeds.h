/* The inputs that a search starts from, gathered from files. */
#pragma once

#include "broker/cli/cli.h"

#include <protobuf-c/protobuf-c.h>

/* It starts as zeros. */
struct seeds {
    ProtobufCBinaryData *list;
    size_t count;
    size_t bytes;
    size_t left_out; /* as a corpus has no room for them */
};

/* It may take `input->data`, and leave NULL. Returns false once it has reported an error. */
typedef bool seed_visitor(void *context, const char *path, ProtobufCBinaryData *input);

/* Reads a file, or those of a folder that are not hidden and end in `suffix`, in the order of their
 * names. One that is too long for an input gets a notice instead. */
bool seeds_visit(struct cli *cli, const char *path, const char *suffix, seed_visitor *visit,
                 void *context);

/* A seed_visitor whose context is the seeds. */
bool seeds_take(void *context, const char *path, ProtobufCBinaryData *input);

/* Uploads them as a corpus for this command. Returns its id as new text, which is empty if there
 * are none; or NULL after reporting an error. */
char *seeds_upload(struct cli *cli, const struct seeds *seeds);

void seeds_free(struct seeds *seeds);
