#include "broker/server/broker.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "broker/server/call.h"
#include "broker/server/child.h"
#include "broker/server/connection.h"
#include "broker/server/data_folder.h"
#include "broker/server/listener.h"
#include "broker/server/tenant.h"
#include "broker/server/worker.h"
#include "proto/wire/frame.h"
#include "proto/wire/program.h"

static const int handled_signals[] = {SIGCHLD, SIGTERM, SIGINT};

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)what;
    struct broker *broker = context;
    /* A terminal's Ctrl-C reaches a private broker too, but is for its client to act on. */
    bool private = broker->options->private_fd >= 0;
    if (number == SIGCHLD) {
        child_reap_ended(broker);
    } else if (number == SIGTERM || !private) {
        broker->stopping = true;
    }
}

static bool handle_signals(struct broker *broker, struct event **signals)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size covers memfds too */
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        signals[i] = evsignal_new(broker->events, handled_signals[i], on_signal, broker);
        if (signals[i] == NULL || event_add(signals[i], NULL) != 0) {
            return false;
        }
    }
    return true;
}

/* Each session, image and snapshot takes a descriptor. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        limit.rlim_cur = limit.rlim_max;
        if (setrlimit(RLIMIT_NOFILE, &limit) != 0) {
            log_line("cannot raise the limit on descriptors: %s", strerror(errno));
        }
    }
}

struct trial {
    bool over;
    bool passed;
    struct failure *failure;
};

static void on_trial_ready(void *owner)
{
    struct trial *trial = owner;
    trial->over = true;
    trial->passed = true;
}

static void on_trial_lost(void *owner, const struct failure *failure)
{
    struct trial *trial = owner;
    trial->over = true;
    *trial->failure = *failure;
}

/* Gets the catalogue, and has one worker take every step of its confinement. */
static bool prove_workers(struct broker *broker, struct failure *failure)
{
    static const struct worker_ops ops = {.ready = on_trial_ready, .lost = on_trial_lost};
    struct worker_template *tmpl = &broker->tenant->tmpl;
    if (!program_beside_self(PROGRAM_WORKER, broker->worker_path, sizeof(broker->worker_path))) {
        return fail_as(failure, WIRE_ERROR_INTERNAL, "there is no %s in the folder of %s",
                       PROGRAM_WORKER, PROGRAM_BROKER);
    }
    if (!template_start(tmpl, failure)) {
        return false;
    }
    while (broker->catalogue == NULL && template_is_running(tmpl)) {
        event_base_loop(broker->events, EVLOOP_ONCE);
    }
    if (broker->catalogue == NULL) {
        *failure = tmpl->failure;
        return false;
    }
    struct trial trial = {.failure = failure};
    struct worker *worker = worker_start(tmpl, &ops, &trial, failure);
    if (worker == NULL) {
        return false;
    }
    while (!trial.over) {
        event_base_loop(broker->events, EVLOOP_ONCE);
    }
    worker_end(worker);
    return trial.passed;
}

static bool open_to_clients(struct broker *broker, struct failure *failure)
{
    const struct options *options = broker->options;
    if (options->private_fd >= 0) {
        return connection_open(broker, broker->tenant, options->private_fd, failure);
    }
    for (unsigned i = 0; i < options->socket_count; i++) {
        if (!listener_open(broker, options->socket_paths[i], failure)) {
            return false;
        }
    }
    for (unsigned i = 0; i < options->socket_count; i++) {
        log_line("listening on unix:%s", options->socket_paths[i]);
    }
    return true;
}

static int serve(struct broker *broker)
{
    struct failure failure;
    if (!prove_workers(broker, &failure)) {
        log_line("%s", failure.message);
        log_line("refusing to start: firmware runs only in confined workers, which need the "
                 "mcufarm-worker of this build and a Linux kernel that allows seccomp filters");
        return EXIT_FARM_FAILED;
    }
    if (!open_to_clients(broker, &failure)) {
        log_line("%s", failure.message);
        return EXIT_REFUSED;
    }
    while (!broker->stopping) {
        if (event_base_loop(broker->events, EVLOOP_ONCE) != 0) {
            log_line("the event loop failed: %s", strerror(errno));
            return EXIT_FARM_FAILED;
        }
    }
    return EXIT_SUCCESS;
}

static void shut_down(struct broker *broker)
{
    struct failure failure;
    fail_as(&failure, WIRE_ERROR_SESSION_LOST,
            "the server is stopping, and its sessions end with it");
    listener_close_all(broker);
    scheduler_stop(&broker->scheduler);
    tenant_close_sessions(broker->tenant, &failure);
    while (!LIST_EMPTY(&broker->calls)) {
        call_fail(LIST_FIRST(&broker->calls), &failure);
    }
    connection_close_all(broker);
    tenant_destroy(broker->tenant);
    child_reap_all(broker);
}

int broker_main(const struct options *options)
{
    struct failure failure;
    int lock_fd = -1;
    if (options->data_folder != NULL &&
        !data_folder_lock(options->data_folder, &lock_fd, &failure)) {
        log_line("%s", failure.message);
        return EXIT_REFUSED;
    }
    raise_descriptor_limit();

    int status = EXIT_FARM_FAILED;
    struct event *signals[COUNT_OF(handled_signals)] = {NULL};
    struct broker broker = {.options = options, .events = event_base_new()};
    scheduler_init(&broker.scheduler, options->cores);
    if (broker.events != NULL && handle_signals(&broker, signals)) {
        broker.tenant = tenant_create(&broker);
    }
    if (broker.tenant != NULL) {
        status = serve(&broker);
        shut_down(&broker);
    } else {
        log_line("cannot start: %s", strerror(errno));
    }

    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        release_event(&signals[i]);
    }
    if (broker.events != NULL) {
        event_base_free(broker.events);
    }
    wire_free(broker.catalogue);
    if (lock_fd >= 0) {
        close(lock_fd);
    }
    return status;
}
