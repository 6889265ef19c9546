/* The broker's command line. */
#pragma once

#include "broker/server/base.h"

enum {
    OPTIONS_MAX_SOCKETS = 16
};

struct options {
    bool help;
    const char *socket_paths[OPTIONS_MAX_SOCKETS];
    unsigned socket_count;
    const char *data_folder;
    int private_fd; /* -1 unless the broker is private */
    unsigned cores;
    unsigned worker_timeout_ms;
};

extern const char options_usage[];

bool options_parse(struct options *options, int argc, char **argv, struct failure *failure);
