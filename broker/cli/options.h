/* Every option of the command line. A name means the same in each command that takes it, which is
 * what lets options come before the command's words. */
#pragma once

#include <stdbool.h>

/* In the order of the help. */
enum option {
    OPTION_BOARD,
    OPTION_IMAGE,
    OPTION_FROM,
    OPTION_PART,
    OPTION_ENGINE,
    OPTION_LENIENT,
    OPTION_SEED,
    OPTION_CASE,
    OPTION_JOBS,
    OPTION_JUNIT,
    OPTION_COUNT,
    OPTION_LABEL,
    OPTION_LIFETIME,
    OPTION_STATE,
    OPTION_LIMIT,
    OPTION_PAGE,
    OPTION_FROM_LAST_PAUSE,
    OPTION_TEMPORARY,
    OPTION_WITHOUT_IMAGES,
    OPTION_FOR,
    OPTION_UNTIL,
    OPTION_UNTIL_PIN,
    OPTION_UNTIL_AT,
    OPTION_UNTIL_VALUE,
    OPTION_BREAK,
    OPTION_WATCH,
    OPTION_STEPS,
    OPTION_BY,
    OPTION_STOP_ON_FAULT,
    OPTION_INPUT,
    OPTION_INPUT_PACE,
    OPTION_UART,
    OPTION_INTO,
    OPTION_AFTER,
    OPTION_AFTER_AT,
    OPTION_BAUD,
    OPTION_SET,
    OPTION_STIMULI,
    OPTION_CANCEL_PENDING,
    OPTION_FAIL_AT,
    OPTION_DONE_AT,
    OPTION_SETTLE,
    OPTION_HANG_AFTER,
    OPTION_IGNORE,
    OPTION_MAX_LENGTH,
    OPTION_OUT,
    OPTION_TIME,
    OPTION_EXECUTIONS,
    OPTION_STOP_ON_FAILURE,
    OPTION_INPUTS,
    OPTION_WORD,
    OPTION_WORDS,
    OPTION_SEARCH_SEED,
    OPTION_STOP_AT,
    OPTION_RESULTS,
    OPTION_REOPEN,
    OPTION_AT_START,
    OPTION_WORKERS,
    OPTION_SHOW_PIN,
    OPTION_SHOW_PART,
    OPTION_PRINT,
    OPTION_SHOW_PERIPHERAL,
    OPTION_SHOW_STACKS,
    OPTION_COVERAGE,
    OPTION_MATCH,
    OPTION_ELEMENTS,
    OPTION_CLEAR,
    OPTION_TRACE,
    OPTION_TRACE_LIMIT,
    OPTION_VCD,
    OPTION_VCD_PINS,
    OPTION_VCD_TIMESCALE,
    OPTION_POWER_CYCLE,
    OPTION_ERASE_ALL,
    OPTION_OFFSET,
    OPTION_RAW,
    OPTION_WRITE,
    OPTION_PORT,
    OPTION_STDIO,
    OPTION_SESSION,
    OPTION_NAME,
    OPTION_OPERATOR,
    OPTION_LISTEN,
    OPTION_DATA,
    OPTION_CONFIG,
    OPTION_CHECK,
    OPTION_HTTP,
    OPTION_TLS_CERT,
    OPTION_TLS_KEY,
    OPTION_ALLOW_PLAIN_TCP,
    OPTION_CORES,
    OPTION_WORKER_TIMEOUT_MS,
    OPTION_TENANT,
    OPTION_ALL,
    OPTION_JSON,
    OPTION_CONNECT,
    OPTION_CA_FILE,
    OPTION_HELP,
    OPTION_VERSION,
    OPTIONS_END,
};

/* A set of options is a list that OPTIONS_END ends, in any order. */
#define OPTIONS(...) ((const enum option[]){__VA_ARGS__, OPTIONS_END})

#define OPTIONS_CLIENT OPTION_JSON, OPTION_CONNECT, OPTION_CA_FILE
/* With --data, a command acts as the operator, whether or not a server is running there. */
#define OPTIONS_OPERATING OPTIONS_CLIENT, OPTION_DATA
#define OPTIONS_CREATE                                                                  \
    OPTION_BOARD, OPTION_FROM, OPTION_PART, OPTION_ENGINE, OPTION_LENIENT, OPTION_SEED, \
        OPTION_LABEL, OPTION_LIFETIME
#define OPTIONS_INPUT OPTION_INPUT_PACE, OPTION_UART, OPTION_AFTER
#define OPTIONS_STOP                                                                               \
    OPTION_FOR, OPTION_UNTIL, OPTION_UNTIL_PIN, OPTION_UNTIL_AT, OPTION_UNTIL_VALUE, OPTION_BREAK, \
        OPTION_WATCH, OPTION_BY, OPTION_STOP_ON_FAULT
#define OPTIONS_GIVE OPTION_INPUT, OPTIONS_INPUT, OPTION_BAUD, OPTION_SET, OPTION_STIMULI
#define OPTIONS_SHOW \
    OPTION_SHOW_PIN, OPTION_SHOW_PART, OPTION_PRINT, OPTION_SHOW_PERIPHERAL, OPTION_SHOW_STACKS
#define OPTIONS_RECORD                                                              \
    OPTION_COVERAGE, OPTION_TRACE, OPTION_TRACE_LIMIT, OPTION_VCD, OPTION_VCD_PINS, \
        OPTION_VCD_TIMESCALE
#define OPTIONS_STEP OPTIONS_STOP, OPTIONS_GIVE, OPTIONS_SHOW, OPTIONS_RECORD
#define OPTIONS_RUN OPTIONS_STEP, OPTION_INTO, OPTION_AFTER_AT, OPTION_STEPS

bool options_have(const enum option *set, enum option option);

struct option_descriptor {
    const char *name;  /* without the dashes */
    const char *value; /* what the help calls its value; NULL if it takes none */
    const char *help;
    bool repeats;
    bool is_text; /* the value must be UTF-8, as the protocol would not carry it unchanged */
};

extern const struct option_descriptor option_descriptors[OPTIONS_END];
