#include "broker/server/child.h"

#include <errno.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "broker/server/broker.h"

struct child {
    pid_t pid;
    void (*ended)(void *owner, int status);
    void *owner;
};

static int compare_pids(const void *a, const void *b)
{
    return ((const struct child *)a)->pid - ((const struct child *)b)->pid;
}

struct child *child_adopt(struct broker *broker, pid_t pid, void (*ended)(void *owner, int status),
                          void *owner)
{
    siginfo_t unused;
    if (pid <= 0 || waitid(P_PID, (id_t)pid, &unused, WEXITED | WNOHANG | WNOWAIT) != 0) {
        return NULL;
    }
    struct child *child = malloc(sizeof(*child));
    if (child == NULL) {
        return NULL;
    }
    *child = (struct child){pid, ended, owner};
    struct child **node = tsearch(child, &broker->children, compare_pids);
    if (node == NULL || *node != child) {
        free(child);
        return NULL;
    }
    return child;
}

void child_kill(struct child *child)
{
    kill(child->pid, SIGKILL);
}

void child_abandon(struct child *child)
{
    child->ended = NULL;
    child_kill(child);
}

/* Returns false if there was nothing to reap. */
static bool reap_one(struct broker *broker, int flags)
{
    int status;
    struct child key = {.pid = waitpid(-1, &status, flags)};
    if (key.pid <= 0) {
        return key.pid < 0 && errno == EINTR;
    }
    struct child **node = tfind(&key, &broker->children, compare_pids);
    if (node == NULL) {
        return true; /* a worker that ended before it had said who it was */
    }
    struct child *child = *node;
    key = *child;
    tdelete(&key, &broker->children, compare_pids);
    free(child);
    if (key.ended != NULL) {
        key.ended(key.owner, status);
    }
    return true;
}

void child_reap_ended(struct broker *broker)
{
    while (reap_one(broker, WNOHANG)) {
    }
}

void child_reap_all(struct broker *broker)
{
    while (broker->children != NULL && reap_one(broker, 0)) {
    }
}

void child_describe_end(int status, char *text, size_t size)
{
    if (WIFEXITED(status)) {
        snprintf(text, size, "exited with status %d", WEXITSTATUS(status));
    } else if (WTERMSIG(status) == SIGSYS) {
        snprintf(text, size, "was killed for a forbidden system call");
    } else if (WTERMSIG(status) == SIGKILL) {
        snprintf(text, size, "closed its socket or was killed, perhaps for lack of memory");
    } else {
        snprintf(text, size, "crashed (signal %d, %s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    }
}
