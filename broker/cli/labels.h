/* --label options as the entries of a map of strings. */
#pragma once

#include "broker/cli/cli.h"

#include <protobuf-c/protobuf-c.h>

struct labels {
    void *entries; /* pointers to messages; each map has an entry type of its own */
    size_t count;
};

/* Fills in zeroed `labels`, which are to be freed after a failure too. */
bool labels_parse(struct cli *cli, const ProtobufCMessageDescriptor *entry_type,
                  struct labels *labels);
void labels_free(struct labels *labels);
