#include "broker/cli/fuzz/display.h"

#include "broker/cli/fuzz/replay.h"
#include "broker/cli/scenario/escaping.h"
#include "broker/cli/terminal.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    SECOND_MS = 1000,
    /* In a log, lines grow rarer from the one to the other. */
    SHORTEST_GAP_MS = 2 * SECOND_MS,
    LONGEST_GAP_MS = 60 * SECOND_MS,
    SHOWN_INPUT_MAX_BYTES = 200,
};

void display_clear(struct display *display)
{
    if (display->has_status_line) {
        fputs(ERASE_LINE, stderr);
        display->has_status_line = false;
    }
}

void display_progress(struct display *display, const Mcufarm__V1__FuzzCounts *counts)
{
    bool is_live = isatty(STDERR_FILENO);
    uint64_t gap_ms = MIN(MAX(display->last_line_ms, SHORTEST_GAP_MS), LONGEST_GAP_MS);
    if (!is_live && counts->elapsed_ms < display->last_line_ms + gap_ms) {
        return;
    }
    display->last_line_ms = counts->elapsed_ms;
    display->has_status_line = is_live;
    double rate = (double)counts->executions * SECOND_MS / (double)MAX(counts->elapsed_ms, 1);
    fprintf(stderr,
            "%s%" PRIu64 "s: executions %" PRIu64 " (%.0f/s), edges %" PRIu32 ", corpus %" PRIu32
            ", failures %" PRIu32 "%s",
            is_live ? ERASE_LINE WRAP_OFF : "", counts->elapsed_ms / SECOND_MS, counts->executions,
            rate, counts->edges, counts->corpus_inputs, counts->failures, is_live ? WRAP_ON : "\n");
}

static void put_cause(FILE *out, const Mcufarm__V1__FuzzFailure *failure)
{
    escaping_put_text(out, failure->kind);
    fputs(": ", out);
    escaping_put_text(out, failure->message);
    fputc('\n', out);
}

void display_find(struct display *display, const Mcufarm__V1__FuzzFailure *failure)
{
    display_clear(display);
    fprintf(stderr, "found after %" PRIu64 " executions: ", failure->first_execution);
    put_cause(stderr, failure);
}

static void print_failure(const struct folder *folder, const Mcufarm__V1__FuzzFailure *failure)
{
    const struct filed_failure *filed = folder_find_failure(folder, failure->id);
    put_cause(stdout, failure);
    printf("    file: %s%s\n    input: \"%.*s\"%s\n    replay: ", filed->path,
           filed->is_old ? " (known)" : "", SHOWN_INPUT_MAX_BYTES, failure->input_text,
           strlen(failure->input_text) > SHOWN_INPUT_MAX_BYTES ? "..." : "");
    replay_print_command(stdout, folder->target, failure, filed->path);
}

static bool is_in_reply(const Mcufarm__V1__FuzzReply *reply, const char *id)
{
    for (size_t i = 0; i < reply->n_failures; i++) {
        if (strcmp(reply->failures[i]->id, id) == 0) {
            return true;
        }
    }
    return false;
}

static void print_coverage(const Mcufarm__V1__Coverage *coverage, const char *path)
{
    Mcufarm__V1__FileCoverage all = MCUFARM__V1__FILE_COVERAGE__INIT;
    for (size_t i = 0; i < coverage->n_files; i++) {
        all.lines += coverage->files[i]->lines;
        all.covered_lines += coverage->files[i]->covered_lines;
        all.functions += coverage->files[i]->functions;
        all.covered_functions += coverage->files[i]->covered_functions;
    }
    if (all.lines == 0) {
        return;
    }
    printf("coverage: %" PRIu32 " of %" PRIu32 " lines (%" PRIu64 "%%), %" PRIu32 " of %" PRIu32
           " functions%s%s\n",
           all.covered_lines, all.lines, (uint64_t)all.covered_lines * 100 / all.lines,
           all.covered_functions, all.functions, path[0] != '\0' ? ", in " : "", path);
}

void display_end(const struct folder *folder, const Mcufarm__V1__FuzzReply *reply,
                 const char *coverage_path)
{
    for (size_t i = 0; i < reply->n_notices; i++) {
        fprintf(stderr, "notice: %s\n", reply->notices[i]);
    }
    for (size_t i = 0; i < reply->n_failures; i++) {
        print_failure(folder, reply->failures[i]);
    }
    for (const struct filed_failure *old = folder->failures; old != NULL; old = old->next) {
        if (!is_in_reply(reply, old->id)) {
            printf("%s still fails\n", old->path);
        }
    }
    if (reply->coverage != NULL) {
        print_coverage(reply->coverage, coverage_path);
    }
    puts(reply->message);
}
