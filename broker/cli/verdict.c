/* Judging a run, and saying how it went. */
#include "broker/cli/verdict.h"

#include "broker/cli/backtraces.h"
#include "broker/cli/readings.h"
#include "broker/cli/sights.h"
#include "broker/cli/table.h"
#include "broker/cli/values.h"
#include "proto/wire/results.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool stopped_by(const Mcufarm__V1__RunResult *result, const char *reason)
{
    return result->stop != NULL && strcmp(result->stop->reason, reason) == 0;
}

static bool is_given(const char *text)
{
    return text != NULL && text[0] != '\0';
}

static bool missed_match(const Mcufarm__V1__RunResult *result,
                         const Mcufarm__V1__RunRequest *request)
{
    return results_awaits_match(request) && !stopped_by(result, "matched") &&
           !stopped_by(result, "quota");
}

static bool stopped_badly(const Mcufarm__V1__RunResult *result,
                          const Mcufarm__V1__RunRequest *request)
{
    const Mcufarm__V1__Stop *stop = result->stop;
    return stop != NULL ? results_is_bad_stop(request, stop->reason, stop->exit_code)
                        : results_is_bad_stop(request, "", 0);
}

static bool has_error_finding(const Mcufarm__V1__RunResult *result)
{
    for (size_t i = 0; i < result->n_findings; i++) {
        if (strcmp(result->findings[i]->severity, "error") == 0) {
            return true;
        }
    }
    return false;
}

void verdict_judge(struct cli *cli, const Mcufarm__V1__RunResult *result,
                   const Mcufarm__V1__RunRequest *request)
{
    if (cli->status == STATUS_OK && stopped_by(result, "quota")) {
        cli->status = STATUS_REFUSED; /* the firmware has not had its chance */
    }
    if (cli->status == STATUS_OK && (stopped_badly(result, request) || has_error_finding(result))) {
        cli->status = STATUS_FIRMWARE_FAILED;
    }
}

static bool is_place_of(const Mcufarm__V1__Finding *finding, const Mcufarm__V1__StackFrame *frame)
{
    return frame->line == finding->line && strcmp(frame->function, finding->function) == 0;
}

void verdict_print_finding(FILE *out, const Mcufarm__V1__Finding *finding)
{
    fprintf(out, "%s: %s: %s%s%s", finding->severity, finding->kind, finding->subject,
            finding->subject[0] != '\0' ? ": " : "", finding->message);
    if (finding->count > 1) {
        fprintf(out, " (%" PRIu32 " times)", finding->count);
    }
    fputc('\n', out);
    /* A warning gets its place alone, as correct firmware may have many. */
    size_t first = 0;
    size_t count = finding->n_backtrace;
    if (strcmp(finding->severity, "error") != 0 && count != 0) {
        while (first + 1 < count && !is_place_of(finding, finding->backtrace[first])) {
            first++;
        }
        count = 1;
    }
    backtraces_print(out, finding->backtrace + first, count, false);
}

void verdict_print_stop(FILE *out, const Mcufarm__V1__RunResult *result, bool with_backtrace)
{
    const Mcufarm__V1__Stop *stop = result->stop;
    fprintf(out, "%s at %s, after %" PRIu64 " instruction%s%s%s\n", stop->reason,
            duration_text(result->time_ns).text, result->instructions,
            result->instructions != 1 ? "s" : "", stop->message[0] != '\0' ? ": " : "",
            stop->message);
    if (with_backtrace) {
        backtraces_print(out, stop->backtrace, stop->n_backtrace, stop->backtrace_cut);
    }
    if (with_backtrace && stop->profile != NULL) {
        backtraces_print_profile(out, stop->profile);
    }
}

static void print_misses(const Mcufarm__V1__RunRequest *request)
{
    if (is_given(request->until)) {
        fprintf(stderr, "error: the console never showed '%s'\n", request->until);
    }
    const Mcufarm__V1__PinCondition *pin = request->until_pin;
    if (pin != NULL) {
        fprintf(stderr, "error: the pin %s never met the condition '%s'\n", pin->name,
                pin->condition[0] != '\0' ? pin->condition : "changes");
    }
    if (is_given(request->until_at)) {
        fprintf(stderr, "error: the firmware never reached %s\n", request->until_at);
    }
    if (request->until_value != NULL) {
        fprintf(stderr, "error: %s never became %s\n", request->until_value->name,
                request->until_value->value);
    }
}

void verdict_print_readings(FILE *out, const Mcufarm__V1__Readings *readings)
{
    struct table table;
    table_begin(&table, NULL);
    for (size_t i = 0; i < readings->n_pins; i++) {
        readings_put_pin(table.rows, readings->pins[i]);
    }
    table_print_to(&table, out);
    table_begin(&table, NULL);
    for (size_t i = 0; i < readings->n_parts; i++) {
        readings_put_part(table.rows, readings->parts[i]);
    }
    table_print_to(&table, out);
    sights_print_peripherals(out, readings->peripherals, readings->n_peripherals);
    sights_print_variables(out, readings->variables, readings->n_variables);
    sights_print_stacks(out, readings->stacks, readings->n_stacks);
}

/* Whether the user will want to know where the firmware is. */
static bool stopped_midway(const Mcufarm__V1__RunResult *result,
                           const Mcufarm__V1__RunRequest *request)
{
    return stopped_by(result, "cancelled") || stopped_by(result, "breakpoint") ||
           stopped_by(result, "stepped") || request->step != NULL || is_given(request->until_at) ||
           request->until_value != NULL;
}

void verdict_print(const Mcufarm__V1__RunResult *result, const Mcufarm__V1__RunRequest *request)
{
    for (size_t i = 0; i < result->n_findings; i++) {
        verdict_print_finding(stderr, result->findings[i]);
    }
    if (result->findings_dropped > 0) {
        fprintf(stderr, "%" PRIu64 " more findings were not kept\n", result->findings_dropped);
    }
    if (result->queued_input_bytes > 0 && !stopped_by(result, "matched")) {
        fprintf(stderr, "notice: the firmware has not taken %s of its input\n",
                size_text(result->queued_input_bytes).text);
    }
    if (result->pending_stimuli > 0 && !stopped_by(result, "matched")) {
        fprintf(stderr, "notice: the time has not come for %" PRIu32 " of the stimuli\n",
                result->pending_stimuli);
    }
    if (missed_match(result, request)) {
        print_misses(request);
    }
    if (result->readings != NULL) {
        verdict_print_readings(stderr, result->readings);
    }
    if (result->stop != NULL) {
        verdict_print_stop(stderr, result,
                           stopped_badly(result, request) || stopped_midway(result, request));
    }
}
