/* The target's end of AFL++: its map in shared memory, and its fork server's pipes. Nothing is
 * forked for an input. AFL++ is told of one idle child, which it may kill when its time is out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct fork_server {
    uint8_t *map;   /* of WIRE_EDGE_MAP_SIZE counts; NULL unless AFL++ started this program */
    bool has_pipes; /* without them, the program runs one input and ends as a target would */
    pid_t child;    /* or 0 */
    int child_fd;   /* it ends with the child, and the child with it */
};

/* For before any program is started. On failure, see errno. */
bool fork_server_attach(struct fork_server *server);
void fork_server_detach(struct fork_server *server);

/* These return false once AFL++ has gone. The second waits until there is an input to run. */
bool fork_server_greet(void);
bool fork_server_await_input(struct fork_server *server);

/* These end an execution: by that signal, or well for 0; or not until AFL++ says that it hangs. */
bool fork_server_tell_end(int signal_number);
bool fork_server_tell_hang(struct fork_server *server);
