#include "broker/server/workers/template.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "broker/server/broker.h"
#include "broker/server/tenant.h"
#include "broker/server/workers/child.h"
#include "proto/wire/program.h"
#include "proto/wire/worker_link.h"

enum {
    MAX_IDLE_MS = 60 * MS_PER_S
};

struct fork_order {
    STAILQ_ENTRY(fork_order) link;
    int fd; /* the worker's end of its socket */
};

void template_init(struct worker_template *tmpl, struct tenant *tenant)
{
    *tmpl = (struct worker_template){
        .broker = tenant->broker,
        .tenant = tenant,
        .fd = -1,
        .reader = {.frame_max_bytes = WORKER_FRAME_MAX_BYTES, .spare_bytes = WORKER_SPARE_BYTES},
    };
    STAILQ_INIT(&tmpl->orders);
}

bool template_is_running(const struct worker_template *tmpl)
{
    return tmpl->fd >= 0;
}

static void drop_first_order(struct worker_template *tmpl)
{
    struct fork_order *order = STAILQ_FIRST(&tmpl->orders);
    STAILQ_REMOVE_HEAD(&tmpl->orders, link);
    close(order->fd);
    free(order);
}

void template_stop(struct worker_template *tmpl, const char *cause)
{
    if (!template_is_running(tmpl)) {
        return;
    }
    fail_as(&tmpl->failure, WIRE_ERROR_INTERNAL, "the template of the workers (%s) failed: %s",
            tmpl->broker->worker_path, cause);
    if (tmpl->child != NULL) {
        child_abandon(tmpl->child);
        tmpl->child = NULL;
    }
    release_event(&tmpl->readable);
    release_event(&tmpl->writable);
    release_event(&tmpl->retirement);
    wire_reader_release(&tmpl->reader);
    close(tmpl->fd);
    tmpl->fd = -1;
    while (!STAILQ_EMPTY(&tmpl->orders)) {
        drop_first_order(tmpl);
    }
}

/* The failure is a "limit" if errno says that the host has run out of something. */
static void stop_with_errno(struct worker_template *tmpl, const char *action)
{
    struct failure failure;
    fail_with_errno(&failure, action);
    template_stop(tmpl, failure.message);
    tmpl->failure = failure;
}

static void on_retirement(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct worker_template *tmpl = context;
    if (tmpl->tenant->worker_count == 0) {
        template_stop(tmpl, "it was not needed");
    }
}

void template_retire_later(struct worker_template *tmpl)
{
    if (template_is_running(tmpl)) {
        struct timeval idle = duration_of_ms(MIN(tmpl->tenant->limits.idle_pause_ms, MAX_IDLE_MS));
        event_add(tmpl->retirement, &idle);
    }
}

/* Takes the template's one message, or its end. */
static void receive(struct worker_template *tmpl)
{
    ProtobufCMessage *message;
    enum wire_status status =
        wire_receive(&tmpl->reader, tmpl->fd, &mcufarm__worker__reply__descriptor, &message);
    if (status == WIRE_AGAIN) {
        return;
    }
    Mcufarm__Worker__Reply *reply = (Mcufarm__Worker__Reply *)message;
    if (status == WIRE_FAILED && errno == ENOMEM) {
        stop_with_errno(tmpl, "hear the template of the workers");
    } else if (status != WIRE_OK) {
        template_stop(tmpl, status == WIRE_CLOSED ? "it ended" : wire_status_text(status));
    } else if (reply->kind_case != MCUFARM__WORKER__REPLY__KIND_CATALOGUE) {
        bool fatal = reply->kind_case == MCUFARM__WORKER__REPLY__KIND_FATAL;
        template_stop(tmpl, fatal ? reply->fatal : "it sent no catalogue");
    } else {
        event_remove_timer(tmpl->readable);
        if (tmpl->broker->catalogue == NULL) {
            tmpl->broker->catalogue = reply->catalogue;
            reply->kind_case = MCUFARM__WORKER__REPLY__KIND__NOT_SET;
        }
    }
    wire_free(reply);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    if (what & EV_READ) {
        receive(context);
    } else {
        template_stop(context, "it did not start in time");
    }
}

static void on_ended(void *owner, int status)
{
    struct worker_template *tmpl = owner;
    tmpl->child = NULL;
    receive(tmpl); /* its own account is better than its exit status */
    char cause[128] = "it ";
    child_describe_end(status, cause + strlen(cause), sizeof(cause) - strlen(cause));
    template_stop(tmpl, cause);
}

/* If it has ended, its own account is the better one. */
static void stop_after_failed_order(struct worker_template *tmpl)
{
    int cause = errno;
    receive(tmpl);
    if (template_is_running(tmpl)) {
        errno = cause;
        stop_with_errno(tmpl, "ask for a worker");
    }
}

static void send_orders(struct worker_template *tmpl)
{
    while (!STAILQ_EMPTY(&tmpl->orders)) {
        struct wire_fds fds = {{STAILQ_FIRST(&tmpl->orders)->fd}, 1};
        const uint8_t any_byte = 0;
        if (wire_send_with_fds(tmpl->fd, &any_byte, 1, &fds) == 1) {
            drop_first_order(tmpl);
        } else if (errno == EAGAIN) {
            event_add(tmpl->writable, NULL);
            return;
        } else {
            stop_after_failed_order(tmpl);
        }
    }
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    send_orders(context);
}

/* Executes the template, so that it has none of the broker's memory, with no environment, with no
 * terminal, and with signals as a new process has them. Returns 0 or an errno. */
static int spawn(const char *path, int socket, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    /* A service manager sends these to every process, and workers must live to be paused. */
    sigset_t the_brokers;
    sigemptyset(&the_brokers);
    sigaddset(&the_brokers, SIGTERM);
    sigaddset(&the_brokers, SIGINT);
    sigaddset(&the_brokers, SIGHUP);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &the_brokers);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn_file_actions_adddup2(&actions, socket, WORKER_LINK_FD);
    if (error == 0) {
        char *arguments[] = {PROGRAM_WORKER, NULL};
        char *environment[] = {NULL};
        error = posix_spawn(pid, path, &actions, &attributes, arguments, environment);
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* The first end is the broker's, and does not block. */
static bool make_socket_pair(int ends[2], struct failure *failure)
{
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail_with_errno(failure, "make a socket for a worker");
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return true;
}

bool template_start(struct worker_template *tmpl, struct failure *failure)
{
    struct broker *broker = tmpl->broker;
    int ends[2];
    if (!make_socket_pair(ends, failure)) {
        return false;
    }
    pid_t pid = 0;
    const char *path = worker_program_path(&broker->worker_program, broker->worker_path);
    int error = spawn(path, ends[1], &pid);
    close(ends[1]);
    if (error != 0) {
        close(ends[0]);
        char action[sizeof("execute ") + sizeof(broker->worker_path)];
        snprintf(action, sizeof(action), "execute %s", broker->worker_path);
        errno = error;
        return fail_with_errno(failure, error == EAGAIN ? "start another process" : action);
    }
    tmpl->generation++;
    tmpl->fd = ends[0];
    tmpl->inherited_bytes = 0;
    tmpl->child = child_adopt(tmpl->tenant, pid, on_ended, tmpl);
    tmpl->readable = event_new(broker->events, tmpl->fd, EV_READ | EV_PERSIST, on_readable, tmpl);
    tmpl->writable = event_new(broker->events, tmpl->fd, EV_WRITE, on_writable, tmpl);
    tmpl->retirement = evtimer_new(broker->events, on_retirement, tmpl);
    struct timeval timeout = duration_of_ms(broker->options->worker_timeout_ms);
    if (tmpl->child == NULL || tmpl->readable == NULL || tmpl->writable == NULL ||
        tmpl->retirement == NULL || event_add(tmpl->readable, &timeout) != 0) {
        stop_with_errno(tmpl, "watch the template of the workers");
        *failure = tmpl->failure;
        return false;
    }
    return true;
}

int template_fork(struct worker_template *tmpl, struct failure *failure)
{
    int ends[2];
    if ((!template_is_running(tmpl) && !template_start(tmpl, failure)) ||
        !make_socket_pair(ends, failure)) {
        return -1;
    }
    struct fork_order *order = malloc(sizeof(*order));
    if (order == NULL) {
        fail_with_errno(failure, "ask for a worker");
        close(ends[0]);
        close(ends[1]);
        return -1;
    }
    event_del(tmpl->retirement);
    order->fd = ends[1];
    STAILQ_INSERT_TAIL(&tmpl->orders, order, link);
    send_orders(tmpl);
    return ends[0];
}
