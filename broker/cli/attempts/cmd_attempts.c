/* attempts: many runs from one state, as a file describes them. */
#include "broker/cli/attempts/file.h"
#include "broker/cli/attempts/telling.h"
#include "broker/cli/commands.h"
#include "broker/cli/files.h"
#include "broker/cli/interrupt.h"
#include "broker/cli/labels.h"
#include "broker/cli/output_file.h"
#include "broker/cli/pace.h"
#include "broker/cli/report.h"
#include "broker/cli/scenario/memory.h"
#include "broker/cli/terminal.h"
#include "broker/cli/values.h"
#include "proto/wire/errors.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PROGRESS_GAP_MS = 100,
    PERCENT = 100,
};

struct job {
    struct cli *cli;
    struct attempts_file file;
    Mcufarm__V1__AttemptsRequest request; /* the file's, as the options change it */
    Mcufarm__V1__Reopen reopen;
    struct labels labels;
    struct output_file results_file;
    FILE *results; /* that, standard output, or NULL */

    bool shows_progress;
    bool has_progress_line;
    uint64_t began_ns;
    uint64_t shown_ns;
    unsigned outcome_count;
    struct memory_text failures; /* as they were first seen, in case no reply comes */
};

/* ---- Options */

static bool plan_reopening(struct job *job)
{
    struct cli *cli = job->cli;
    if (!cli_has(cli, OPTION_REOPEN)) {
        return !(cli_has(cli, OPTION_AT_START) || cli_has(cli, OPTION_LABEL) ||
                 cli_has(cli, OPTION_LIFETIME)) ||
               report_usage(cli, "--at-start, --label and --lifetime go with --reopen");
    }
    Mcufarm__V1__Reopen *reopen = &job->reopen;
    reopen->at_start = cli_has(cli, OPTION_AT_START);
    if (reopen->at_start && request_server_url(cli) == NULL) {
        return report_usage(cli, "--at-start needs a server to keep the session: give --connect "
                                 "URL, or set MCUFARM_URL");
    }
    bool ok = number_option(cli, OPTION_REOPEN, 0, UINT64_MAX, &reopen->index) &&
              lifetime_option(cli, &reopen->lifetime_ms) &&
              labels_parse(cli, &mcufarm__v1__reopen__labels_entry__descriptor, &job->labels);
    reopen->labels = job->labels.entries;
    reopen->n_labels = job->labels.count;
    return ok;
}

static bool open_results(struct job *job)
{
    const char *path = cli_option(job->cli, OPTION_RESULTS);
    if (path != NULL && file_is_standard_input(path)) {
        job->results = stdout;
        return true;
    }
    bool ok = output_file_open(job->cli, OPTION_RESULTS, &job->results_file);
    job->results = job->results_file.stream;
    return ok;
}

static bool plan(struct job *job)
{
    struct cli *cli = job->cli;
    uint64_t workers = 0;
    if (!number_option(cli, OPTION_WORKERS, 1, UINT32_MAX, &workers) || !plan_reopening(job) ||
        !open_results(job) || !attempts_file_read(&job->file, cli->operands[0])) {
        return false;
    }
    Mcufarm__V1__AttemptsRequest *request = &job->request;
    *request = *job->file.request;
    if (workers != 0) {
        request->max_workers = (uint32_t)workers;
    }
    if (cli_has(cli, OPTION_STOP_AT)) {
        request->stop_at = cli_option(cli, OPTION_STOP_AT);
    }
    if (cli_has(cli, OPTION_REOPEN)) {
        request->reopen = &job->reopen;
    }
    if (job->results == NULL) {
        request->stream = "none";
    }
    return true;
}

/* ---- While it runs */

static void show_progress(struct job *job, const Mcufarm__V1__AttemptsProgress *progress)
{
    uint64_t now = pace_now_ns();
    if (job->has_progress_line && now - job->shown_ns < PROGRESS_GAP_MS * NS_PER_MS) {
        return;
    }
    job->shown_ns = now;
    job->has_progress_line = true;
    double done = (double)progress->done;
    fprintf(stderr,
            ERASE_LINE WRAP_OFF "%" PRIu64 " of %" PRIu64 " attempts (%.0f%%, %.0f/s), failures "
                                "%" PRIu64 ", outcomes %u" WRAP_ON,
            progress->done, progress->total, done * PERCENT / (double)progress->total,
            done * NS_PER_S / (double)(now - job->began_ns + 1), progress->failures,
            job->outcome_count);
}

static bool report_results_error(struct job *job)
{
    bool is_standard = job->results == stdout;
    job->results = NULL;
    return is_standard ? report_output_error(job->cli, errno)
                       : output_file_report(job->cli, &job->results_file);
}

static bool write_results(struct job *job, Mcufarm__V1__AttemptResult *const *results, size_t count)
{
    bool ok = job->results == stdout || job->results_file.emptied ||
              output_file_empty(&job->results_file);
    for (size_t i = 0; ok && i < count; i++) {
        ok = telling_write_result(job->results, results[i]);
    }
    return (ok && fflush(job->results) == 0 && !ferror(job->results)) || report_results_error(job);
}

static bool on_event(const Mcufarm__V1__Event *event, void *context)
{
    struct job *job = context;
    if (event->kind_case != MCUFARM__V1__EVENT__KIND_ATTEMPTS) {
        return true;
    }
    const Mcufarm__V1__AttemptsProgress *progress = event->attempts;
    job->outcome_count += (unsigned)progress->n_outcomes;
    for (size_t i = 0; i < progress->n_outcomes; i++) {
        if (!progress->outcomes[i]->success) {
            telling_print_attempt(job->failures.stream, progress->outcomes[i]);
        }
    }
    if (job->shows_progress) {
        show_progress(job, progress);
    }
    return job->results == NULL || write_results(job, progress->results, progress->n_results);
}

/* ---- The end */

static enum exit_status status_of(const struct job *job, const Mcufarm__V1__AttemptsReply *reply)
{
    if (strcmp(reply->ended_by, "quota") == 0) {
        return STATUS_REFUSED;
    }
    if (strcmp(reply->ended_by, "cancelled") == 0) {
        return STATUS_FARM_FAILED; /* unless it was an interrupt, which ends the program */
    }
    bool keeps_session = reply->session != NULL && request_server_url(job->cli) != NULL;
    return reply->failures == 0 || keeps_session || strcmp(reply->ended_by, "success") == 0
               ? STATUS_OK
               : STATUS_FIRMWARE_FAILED;
}

static void print_reopened(const struct job *job, FILE *out,
                           const Mcufarm__V1__AttemptsReply *reply)
{
    bool stays = request_server_url(job->cli) != NULL;
    if (reply->n_outcomes > 0) {
        telling_print_attempt(stays ? stderr : out, reply->outcomes[0]);
    }
    if (stays) {
        fprintf(out, "%s\n", reply->session->id);
    } else {
        fputs("notice: without a server, the session ends with this command\n", stderr);
    }
}

static bool conclude(struct job *job, const Mcufarm__V1__AttemptsReply *reply, FILE *out)
{
    struct cli *cli = job->cli;
    if (job->results != NULL) {
        write_results(job, NULL, 0);
    }
    if (cli->status == STATUS_OK) {
        cli->status = status_of(job, reply);
    }
    if (cli_has(cli, OPTION_JSON)) {
        return report_json(cli, &reply->base);
    }
    if (reply->session != NULL) {
        print_reopened(job, out, reply);
    } else {
        telling_print_reply(out, reply);
    }
    return true;
}

static bool carry_out(struct job *job)
{
    struct cli *cli = job->cli;
    FILE *out = job->results == stdout ? stderr : stdout;
    job->shows_progress = isatty(STDERR_FILENO) && job->request.reopen == NULL &&
                          !(job->results != NULL && isatty(fileno(job->results)));
    job->began_ns = pace_now_ns();
    memory_text_begin(&job->failures);
    interrupt_catch();
    Mcufarm__V1__Response *response = request_exchange(cli, &job->request.base, on_event, job);
    char *failures = memory_text_end(&job->failures);
    if (job->has_progress_line) {
        fputs(ERASE_LINE, stderr);
    }
    bool replied = response != NULL && response->body_case != MCUFARM__V1__RESPONSE__BODY_ERROR;
    if (!replied && !cli_has(cli, OPTION_JSON)) {
        fputs(failures, out);
        fflush(out);
    }
    bool ok = replied ? conclude(job, response->attempts, out)
                      : response != NULL && attempts_file_report(&job->file, response->error);
    mcufarm_message_free(response);
    free(failures);
    return ok;
}

static bool run_attempts(struct cli *cli)
{
    struct job job = {.cli = cli, .file.cli = cli, .reopen = MCUFARM__V1__REOPEN__INIT};
    bool ok = plan(&job) && carry_out(&job);
    output_file_close(&job.results_file);
    labels_free(&job.labels);
    attempts_file_free(&job.file);
    return ok;
}

const struct command command_attempts = {
    .name = "attempts",
    .usage = "FILE",
    .summary = "Run many attempts from one state, and group their outcomes.",
    .details =
        "FILE is the request in YAML or JSON, and - is standard input; 'mcufarm call attempts "
        "--help' explains its fields. Images and snapshots may be paths, from the file's folder. A "
        "time may have a unit, and a stimulus or a part may be written as for --set and --part. "
        "This one presses a button at each of 1000 instants:\n"
        "  start: {board: stm32f4_discovery, images: [app.elf], after: ready}\n"
        "  run: {stimuli: [B1=press], duration: 5ms}\n"
        "  sweeps:\n"
        "    - {time: {stimulus: 0, step: 1us}, count: 1000}\n"
        "The exit status is 1 if an attempt failed as a run would, unless a success was asked for "
        "and found. Ctrl-C gives the summary so far.\n",
    .example = "  mcufarm attempts race.yaml --stop-at failure\n"
               "  mcufarm attempts seeds.yaml --results results.jsonl\n"
               "  id=$(mcufarm attempts race.yaml --reopen 412 --at-start)\n",
    .options = OPTIONS(OPTION_STOP_AT, OPTION_RESULTS, OPTION_REOPEN, OPTION_AT_START, OPTION_LABEL,
                       OPTION_LIFETIME, OPTION_WORKERS, OPTIONS_CLIENT),
    .min_operands = 1,
    .max_operands = 1,
    .private_broker = true,
    .run = run_attempts,
};
