/* Running programs and capturing their output. A program never outlives the test that ran it. */
#pragma once

#include "tests/support/buffer.h"

#include <stdbool.h>
#include <sys/types.h>

/* ARGUMENTS("ls", "-l"); the program is looked for on PATH. */
#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    PROCESS_DEFAULT_TIMEOUT_MS = 120000
};

struct process_options {
    const char *input;              /* all of standard input */
    size_t input_size;              /* 0 if `input` is a string */
    const char *const *environment; /* "NAME=value" sets and "NAME" unsets; NULL ends the list */
    unsigned timeout_ms;            /* of each wait; 0 for the default */
};

struct process {
    pid_t pid;
    int exit_descriptor; /* readable once the program has ended */
    int out_descriptor;
    int err_descriptor;
    unsigned timeout_ms;
};

struct process_result {
    int status;     /* the exit status, or 128 plus the signal that ended it */
    bool timed_out; /* and so was killed */
    struct buffer out;
    struct buffer err;
};

/* `options` may be NULL. */
struct process_result process_run(const char *const *arguments,
                                  const struct process_options *options);
void process_result_free(struct process_result *result);

/* The two halves of process_run, for servers. Finishing sends `signal_number` unless that is 0,
 * waits for the program, and kills what is left of its process group. */
struct process process_start(const char *const *arguments, const struct process_options *options);
struct process_result process_finish(struct process *process, int signal_number);

/* Waits until either output contains `text`. False if the program ends or time runs out first. */
bool process_await_output(const struct process *process, const char *text);
