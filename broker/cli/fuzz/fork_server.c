#include "broker/cli/fuzz/fork_server.h"

#include "proto/wire/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* afl-fuzz also takes a program that has this text for an instrumented one. */
#define MAP_VARIABLE "__AFL_SHM_ID"

/* The greeting: it has options, and one of them is the size of the map. */
#define HAS_OPTIONS UINT32_C(0x80000001)
#define HAS_MAP_SIZE UINT32_C(0x40000000)
#define MAP_SIZE_BITS ((uint32_t)(WIRE_EDGE_MAP_SIZE - 1) << 1)

enum {
    ORDERS_FD = 198,
    ANSWERS_FD = 199,
};

bool fork_server_attach(struct fork_server *server)
{
    *server = (struct fork_server){.child_fd = -1};
    const char *text = getenv(MAP_VARIABLE);
    if (text == NULL) {
        return true;
    }
    char *end;
    int id = (int)strtol(text, &end, 10);
    struct shmid_ds status;
    if (end == text || shmctl(id, IPC_STAT, &status) != 0 ||
        status.shm_segsz < WIRE_EDGE_MAP_SIZE) {
        errno = EINVAL;
        return false;
    }
    void *map = shmat(id, NULL, 0);
    if ((intptr_t)map == -1) {
        return false;
    }
    server->map = map;
    server->has_pipes =
        fcntl(ORDERS_FD, F_SETFD, FD_CLOEXEC) == 0 && fcntl(ANSWERS_FD, F_SETFD, FD_CLOEXEC) == 0;
    return true;
}

static void end_child(struct fork_server *server)
{
    if (server->child > 0) {
        close(server->child_fd);
        kill(server->child, SIGKILL);
        waitpid(server->child, NULL, 0);
        server->child = 0;
    }
}

void fork_server_detach(struct fork_server *server)
{
    end_child(server);
    if (server->map != NULL) {
        shmdt(server->map);
    }
}

static bool start_child(struct fork_server *server)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return false;
    }
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        _exit(read(ends[1], &(char){0}, 1) != 0);
    }
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return false;
    }
    server->child = child;
    server->child_fd = ends[0];
    return true;
}

static bool answer(uint32_t word)
{
    return write(ANSWERS_FD, &word, sizeof(word)) == sizeof(word);
}

bool fork_server_greet(void)
{
    return answer(HAS_OPTIONS | HAS_MAP_SIZE | MAP_SIZE_BITS);
}

bool fork_server_await_input(struct fork_server *server)
{
    uint32_t has_killed_child;
    if (read(ORDERS_FD, &has_killed_child, sizeof(has_killed_child)) != sizeof(has_killed_child)) {
        return false;
    }
    if (has_killed_child != 0) {
        end_child(server);
    }
    return (server->child > 0 || start_child(server)) && answer((uint32_t)server->child);
}

bool fork_server_tell_end(int signal_number)
{
    return answer(W_EXITCODE(0, (uint32_t)signal_number));
}

/* AFL++ knows a hang only by its own clock. */
bool fork_server_tell_hang(struct fork_server *server)
{
    struct pollfd ends[] = {{.fd = server->child_fd, .events = POLLIN}, {.fd = ORDERS_FD}};
    while (poll(ends, sizeof(ends) / sizeof(ends[0]), -1) < 0 && errno == EINTR) {
    }
    end_child(server);
    return fork_server_tell_end(SIGKILL);
}
