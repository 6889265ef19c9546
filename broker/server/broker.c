#include "broker/server/broker.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "broker/server/call.h"
#include "broker/server/connections/connection.h"
#include "broker/server/connections/listener.h"
#include "broker/server/data_folder.h"
#include "broker/server/gateway/gateway.h"
#include "broker/server/holdings/recovery.h"
#include "broker/server/jobs.h"
#include "broker/server/operating/audit.h"
#include "broker/server/operating/metrics.h"
#include "broker/server/sessions/stopping.h"
#include "broker/server/tenant.h"
#include "broker/server/workers/child.h"
#include "broker/server/workers/worker.h"
#include "proto/wire/frame.h"
#include "proto/wire/program.h"

static const int handled_signals[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};

/* A file with a mistake in it changes nothing. */
static void reload(struct broker *broker)
{
    audit_reopen(broker);
    struct failure failure;
    struct config *config = config_load(broker->options, &failure);
    health_note(broker, AILMENT_CONFIGURATION, config == NULL ? failure.message : NULL);
    if (config == NULL) {
        log_line("keeping the old configuration: %s", failure.message);
        audit_note(broker,
                   &(struct audit_event){.event = "reload-failed", .detail = failure.message});
        return;
    }
    config_free(broker->config);
    broker->config = config;
    for (struct tenant *tenant = registry_first(&broker->tenants); tenant != NULL;
         tenant = registry_next(&tenant->record)) {
        tenant_configure(tenant);
    }
    access_reload(broker);
    gateway_reload(broker);
    log_line("reloaded the configuration");
    audit_note(broker, &(struct audit_event){.event = "reloaded"});
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)what;
    struct broker *broker = context;
    /* A terminal's Ctrl-C reaches a private broker too, but is for its client to act on. */
    bool private = broker->options->private_fd >= 0;
    if (number == SIGCHLD) {
        child_reap_ended(broker);
    } else if (number == SIGHUP && !private) {
        reload(broker);
    } else if (number != SIGINT || !private) {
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

/* Each awake session takes a descriptor, as does each image and snapshot in memory. */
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

/* Gets the catalogue, and has one worker take every step of its confinement. The worker is ordered
 * at once, so that it starts while the catalogue is decoded. */
static bool prove_workers(struct broker *broker, struct failure *failure)
{
    static const struct worker_ops ops = {.ready = on_trial_ready, .lost = on_trial_lost};
    struct worker_template *tmpl = &broker->own_tenant->tmpl;
    if (!program_beside_self(PROGRAM_WORKER, broker->worker_path, sizeof(broker->worker_path))) {
        return fail_as(failure, WIRE_ERROR_INTERNAL, "there is no %s in the folder of %s",
                       PROGRAM_WORKER, PROGRAM_BROKER);
    }
    worker_program_hold(&broker->worker_program, broker->worker_path);
    if (!template_start(tmpl, failure)) {
        return false;
    }
    struct trial trial = {.failure = failure};
    struct worker *worker = worker_start(tmpl, &ops, &trial, failure);
    if (worker == NULL) {
        return false;
    }
    while (broker->catalogue == NULL ? template_is_running(tmpl) : !trial.over) {
        event_base_loop(broker->events, EVLOOP_ONCE);
    }
    worker_end(worker);
    if (broker->catalogue == NULL) {
        *failure = tmpl->failure;
        return false;
    }
    return trial.passed;
}

/* A private broker with a data folder is there for its tokens and totals, and leaves the rest. */
static bool keeps_sessions(const struct broker *broker)
{
    return broker->options->data_folder != NULL && broker->options->private_fd < 0;
}

static bool open_store(struct broker *broker, struct failure *failure)
{
    const char *folder = broker->options->data_folder;
    if (folder != NULL) {
        broker->store = store_open(folder, broker->jobs, failure);
    }
    return folder == NULL || broker->store != NULL;
}

static bool only_looks(const struct broker *broker)
{
    return broker->options->data_folder != NULL && !keeps_sessions(broker);
}

static bool start_services(struct broker *broker, struct failure *failure)
{
    return open_store(broker, failure) &&
           (!only_looks(broker) || recovery_take_stock(broker, failure)) &&
           audit_start(broker, failure) && metrics_start(broker, failure) &&
           usage_start(broker, failure) &&
           (!keeps_sessions(broker) || recovery_run(broker, failure)) &&
           quota_start(broker, failure) && access_start(broker, failure) &&
           listener_open_all(broker, failure);
}

bool broker_refuse_as_stopping(struct failure *failure)
{
    return fail_as(failure, WIRE_ERROR_UNAVAILABLE,
                   "the server is stopping, and has done nothing about this request; send it again "
                   "once the server is back");
}

static int store_sessions(struct broker *broker)
{
    listener_close_all(broker);
    gateway_announce_stop(broker);
    unsigned unstored = stopping_store_sessions(broker);
    if (unstored > 0) {
        log_line("%u of the sessions could not be stored, and will say that they are lost",
                 unstored);
        return EXIT_FARM_FAILED;
    }
    return EXIT_SUCCESS;
}

static int serve(struct broker *broker)
{
    struct failure failure;
    if (!only_looks(broker) && !prove_workers(broker, &failure)) {
        log_line("%s", failure.message);
        log_line("refusing to start: firmware runs only in confined workers, which need the "
                 "mcufarm-worker of this build and a Linux kernel that allows seccomp filters");
        return EXIT_FARM_FAILED;
    }
    if (!start_services(broker, &failure)) {
        listener_report_refusal(broker->options, &failure);
        return EXIT_REFUSED;
    }
    while (!broker->stopping) {
        if (event_base_loop(broker->events, EVLOOP_ONCE) != 0) {
            log_line("the event loop failed: %s", strerror(errno));
            return EXIT_FARM_FAILED;
        }
    }
    return keeps_sessions(broker) ? store_sessions(broker) : EXIT_SUCCESS;
}

static void shut_down(struct broker *broker)
{
    struct failure failure;
    fail_as(&failure, WIRE_ERROR_SESSION_LOST,
            "the server is stopping, and its sessions end with it");
    broker->stopping = true;
    listener_close_all(broker);
    scheduler_stop(&broker->scheduler);
    jobs_finish(broker->jobs);

    /* Freeing these must remove no records, so the store is out of their sight. */
    struct store *store = broker->store;
    broker->store = NULL;
    for (struct tenant *tenant = registry_first(&broker->tenants); tenant != NULL;
         tenant = registry_next(&tenant->record)) {
        tenant_free_sessions(tenant, &failure);
    }
    while (!LIST_EMPTY(&broker->calls)) {
        call_fail(LIST_FIRST(&broker->calls), &failure);
    }
    connection_close_all(broker);
    gateway_stop(broker);
    broker->store = store;
    access_stop(broker);
    quota_stop(broker);
    usage_stop(broker);
    metrics_stop(broker);
    jobs_finish(broker->jobs);
    audit_stop(broker);
    store_close(store);
    broker->store = NULL;
    while (broker->tenants.count > 0) {
        tenant_destroy(registry_first(&broker->tenants));
    }
    child_reap_all(broker);
}

int broker_main(const struct options *options)
{
    struct failure failure;
    int lock_fd = -1;
    struct config *config = config_load(options, &failure);
    if (config == NULL) {
        log_line("%s", failure.message);
        return EXIT_REFUSED;
    }
    if (options->data_folder != NULL && !data_folder_lock(options, &lock_fd, &failure)) {
        config_free(config);
        listener_report_refusal(options, &failure);
        return EXIT_REFUSED;
    }
    raise_descriptor_limit();

    int status = EXIT_FARM_FAILED;
    struct event *signals[COUNT_OF(handled_signals)] = {NULL};
    struct broker broker = {.options = options, .config = config, .events = event_base_new()};
    registry_init(&broker.tenants);
    blob_cache_init(&broker.blob_cache);
    if (broker.events != NULL && handle_signals(&broker, signals)) {
        scheduler_init(&broker.scheduler, broker.events, options->cores);
        children_init(&broker);
        broker.jobs = jobs_create(broker.events, &failure);
    }
    if (broker.jobs != NULL && pauser_init(&broker, &failure)) {
        broker.own_tenant = tenant_get(&broker, OWN_TENANT, &failure);
    }
    if (broker.own_tenant != NULL) {
        status = serve(&broker);
        shut_down(&broker);
    } else {
        log_line("cannot start: %s", strerror(errno));
    }

    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        release_event(&signals[i]);
    }
    pauser_destroy(&broker.pauser);
    jobs_destroy(broker.jobs);
    if (broker.events != NULL) {
        event_base_free(broker.events);
    }
    worker_program_release(&broker.worker_program);
    wire_free(broker.catalogue);
    config_free(broker.config);
    if (lock_fd >= 0) {
        close(lock_fd);
    }
    return status;
}
