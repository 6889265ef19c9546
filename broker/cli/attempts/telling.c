#include "broker/cli/attempts/telling.h"

#include "broker/cli/scenario/escaping.h"
#include "broker/cli/scenario/memory.h"
#include "broker/cli/verdict.h"
#include "proto/wire/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define INDENT "    "

enum {
    CONSOLE_LINES = 5,
    CONSOLE_BYTES = 500,
    DETAILED_OUTCOMES = 8, /* of successes, and as many of failures; the others get a line each */
    NUMBER_DIGITS = 20,
    DECIMAL = 10,
};

/* ---- For people */

static void print_console(FILE *out, const Mcufarm__V1__RunResult *result)
{
    bool is_exact =
        result->has_console_bytes_case == MCUFARM__V1__RUN_RESULT__HAS_CONSOLE_BYTES__NOT_SET;
    const char *text = is_exact ? result->console : (const char *)result->console_bytes.data;
    size_t size = is_exact ? strlen(text) : result->console_bytes.len;
    size_t start = size;
    unsigned lines = 0;
    while (start > 0 && size - start < CONSOLE_BYTES &&
           (start == size || text[start - 1] != '\n' || ++lines < CONSOLE_LINES)) {
        start--;
    }
    if (start > 0) {
        fputs(INDENT "the console ends with:\n", out);
    }
    if (size > 0) {
        escaping_put_lines(out, INDENT "| ", text + start, size - start);
    }
}

/* It has failed, and neither its stop nor its findings say why. */
static bool missed_its_match(const Mcufarm__V1__Outcome *outcome)
{
    const Mcufarm__V1__RunResult *result = outcome->result;
    for (size_t i = 0; i < result->n_findings; i++) {
        if (strcmp(result->findings[i]->severity, "error") == 0) {
            return false;
        }
    }
    return !outcome->success && strcmp(result->stop->reason, "fault") != 0 &&
           strcmp(result->stop->reason, "stuck") != 0 && result->stop->exit_code == 0;
}

static void print_result(FILE *out, const Mcufarm__V1__Outcome *outcome)
{
    const Mcufarm__V1__RunResult *result = outcome->result;
    if (result == NULL || result->stop == NULL) {
        return;
    }
    print_console(out, result);
    struct memory_text verdict;
    FILE *lines = memory_text_begin(&verdict);
    for (size_t i = 0; i < result->n_findings; i++) {
        verdict_print_finding(lines, result->findings[i]);
    }
    if (missed_its_match(outcome)) {
        fputs("error: what the run waits for never came\n", lines);
    }
    if (result->readings != NULL) {
        verdict_print_readings(lines, result->readings);
    }
    verdict_print_stop(lines, result, !outcome->success);
    char *text = memory_text_end(&verdict);
    escaping_put_lines(out, INDENT, text, strlen(text));
    free(text);
}

static const char *verdict_of(const Mcufarm__V1__Outcome *outcome)
{
    return outcome->success ? "ok    " : "FAIL  ";
}

static void print_first_attempt(FILE *out, const Mcufarm__V1__Outcome *outcome)
{
    fprintf(out, "attempt %" PRIu64, outcome->n_ranges > 0 ? outcome->ranges[0]->first : 0);
    if (outcome->attempt[0] != '\0') {
        fputs(": ", out);
        escaping_put_text(out, outcome->attempt);
    }
    fputc('\n', out);
}

void telling_print_attempt(FILE *out, const Mcufarm__V1__Outcome *outcome)
{
    fputs(verdict_of(outcome), out);
    print_first_attempt(out, outcome);
    print_result(out, outcome);
}

static void print_ranges(FILE *out, const Mcufarm__V1__Outcome *outcome)
{
    uint64_t listed = 0;
    for (size_t i = 0; i < outcome->n_ranges; i++) {
        const Mcufarm__V1__IndexRange *range = outcome->ranges[i];
        fprintf(out, "%s%" PRIu64, i > 0 ? ", " : "", range->first);
        if (range->last > range->first) {
            fprintf(out, "-%" PRIu64, range->last);
        }
        listed += range->last - range->first + 1;
    }
    fputs(listed < outcome->count ? ", ...\n" : "\n", out);
}

static void print_outcome(FILE *out, const Mcufarm__V1__Outcome *outcome, bool in_detail)
{
    fputs(verdict_of(outcome), out);
    if (outcome->count > 1) {
        fprintf(out, "%" PRIu64 " attempts: ", outcome->count);
        print_ranges(out, outcome);
        fputs(in_detail ? INDENT : "", out);
    }
    if (outcome->count <= 1 || in_detail) {
        print_first_attempt(out, outcome);
    }
    if (in_detail) {
        print_result(out, outcome);
    }
}

void telling_print_reply(FILE *out, const Mcufarm__V1__AttemptsReply *reply)
{
    unsigned printed[] = {0, 0}; /* failures and successes */
    for (size_t i = 0; i < reply->n_outcomes; i++) {
        const Mcufarm__V1__Outcome *outcome = reply->outcomes[i];
        print_outcome(out, outcome, printed[outcome->success != 0]++ < DETAILED_OUTCOMES);
    }
    if (reply->ungrouped > 0) {
        fprintf(out,
                "%" PRIu64 " more had other outcomes; raise max_outcomes, or set ignore_console\n",
                reply->ungrouped);
    }
    if (reply->stopped_at != NULL && reply->stopped_at->number >= reply->n_outcomes) {
        telling_print_attempt(out, reply->stopped_at);
    }
    escaping_put_text(out, reply->message);
    fputc('\n', out);
}

/* ---- For programs. By way of Jansson, a line would take a third as long as a short attempt. */

static void put_number(FILE *out, const char *before, uint64_t number)
{
    char digits[NUMBER_DIGITS];
    size_t start = sizeof(digits);
    do {
        digits[--start] = (char)('0' + number % DECIMAL);
        number /= DECIMAL;
    } while (number > 0);
    fputs_unlocked(before, out);
    fwrite_unlocked(digits + start, 1, sizeof(digits) - start, out);
}

static void put_text(FILE *out, const char *before, const char *text)
{
    static const char specials[] = "\"\\\n\r\t";
    static const char letters[] = "\"\\nrt";
    fputs_unlocked(before, out);
    for (; *text != '\0'; text++) {
        bool is_plain = (unsigned char)*text >= ' ' && *text != '"' && *text != '\\';
        const char *special = is_plain ? NULL : strchr(specials, *text);
        if (is_plain) {
            putc_unlocked(*text, out);
        } else if (special != NULL) {
            putc_unlocked('\\', out);
            putc_unlocked(letters[special - specials], out);
        } else {
            fprintf(out, "\\u%04X", (unsigned)*text);
        }
    }
}

bool telling_write_result(FILE *out, const Mcufarm__V1__AttemptResult *result)
{
    put_number(out, "{\"index\": \"", result->index);
    fputs_unlocked(result->success ? "\", \"success\": true" : "\", \"success\": false", out);
    put_text(out, ", \"reason\": \"", result->reason);
    put_text(out, "\", \"console\": \"", result->console);
    put_number(out, "\", \"time_ns\": \"", result->time_ns);
    put_number(out, "\", \"instructions\": \"", result->instructions);
    put_text(out, "\", \"state_hash\": \"", result->state_hash);
    putc_unlocked('"', out);
    if (result->has_outcome_case == MCUFARM__V1__ATTEMPT_RESULT__HAS_OUTCOME_OUTCOME) {
        put_number(out, ", \"outcome\": ", result->outcome);
    }
    if (result->readings != NULL) {
        json_t *readings = wire_json_write(&result->readings->base);
        if (readings == NULL) {
            return false;
        }
        fputs_unlocked(", \"readings\": ", out);
        json_dumpf(readings, out, 0);
        json_decref(readings);
    }
    fputs_unlocked("}\n", out);
    return true;
}
