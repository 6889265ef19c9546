/*
 * The machine as the fuzzer drives it: rewound, given an input, and run in slices of virtual time.
 *
 * The fuzzer is straight code, and a quantum may end anywhere inside it: the rig then calls
 * `pause`, which sends the reply and returns with the next quantum. So the host's clock decides
 * nothing else. If no quantum follows, the rig is `abandoned`: its runs return at once, and every
 * loop above it ends.
 */
#pragma once

#include "worker/attempts/transcript.h"
#include "worker/fuzz/input.h"
#include "worker/verbs/verbs.h"

enum failure_kind {
    FAILURE_FAULT,
    FAILURE_HANG,
    FAILURE_WATCHDOG,
    FAILURE_FINDING,
    FAILURE_REACHED,
    FAILURE_EXIT,
    FAILURE_KINDS,
};

/* What kind of feed it is. */
enum way {
    WAY_UART, /* the firmware takes the bytes of these two when it likes */
    WAY_PART,
    WAY_LEVELS, /* of pins or voltages, which change with time alone */
    WAY_BUFFER,
    WAY_COUNTED_BUFFER, /* a variable holds the length */
    WAY_ARGUMENT,       /* a buffer whose length is in a core register */
};

enum {
    RIG_MAX_NOTICES = 32,
};

/* Returns whether another quantum has come, and then has called rig_grant. */
typedef bool rig_pause(void *context);

struct rig {
    struct session *session;
    struct machine *m;
    struct feed *feed;
    enum way way;
    struct rewind_mark *mark;
    uint64_t origin_ps; /* when a replay gives its input; the mark may be later */
    struct pool pool;

    /* Of the FuzzTarget. A breakpoint that is a goal is for `done_at`. */
    struct breakpoint breakpoints[MAX_BREAKPOINTS];
    const char *places[MAX_BREAKPOINTS];
    unsigned breakpoint_count;
    uint64_t settle_ps; /* or 0 */
    uint64_t hang_ps;
    bool ignores_failure[FAILURE_KINDS];
    bool ignores_finding[FINDING_KINDS];

    /* How to run. */
    bool stops_on_fault;
    bool covers_lines;
    struct transcript *console; /* or NULL to keep none */

    /* Totals. Work stands for the host's time, but is the same in every repeat of a search. */
    uint64_t work;
    uint64_t unbilled_ps;
    uint64_t unbilled_instructions;
    char *notices[RIG_MAX_NOTICES];
    unsigned notice_count;

    rig_pause *pause;
    void *pause_context;
    uint64_t quantum_end_us;
    bool abandoned;
};

/* target.c. The first reads the target into a rig that has its session and machine. */
bool target_read(struct rig *rig, const Mcufarm__V1__FuzzTarget *message, struct sim_error *error);
const char *failure_kind_name(enum failure_kind kind);

/* Takes a zeroed rig, and marks the machine's state. Release it even after a failure. */
bool rig_init(struct rig *rig, struct session *session, const Mcufarm__V1__FuzzTarget *target,
              struct sim_error *error);
/* Leaves the machine at the mark. */
void rig_release(struct rig *rig);

void rig_grant(struct rig *rig, uint32_t duration_us);
void rig_pause_now(struct rig *rig);
/* Runs call it themselves. So must any other work that firmware can make long. */
void rig_pause_if_due(struct rig *rig);
/* What has been simulated since the last call, in the command's pool. */
Mcufarm__Worker__Effort *rig_take_effort(struct rig *rig);

/* Something that the user should know. */
void rig_notice(struct rig *rig, const char *format, ...) PRINTF_LIKE(2);

/* The present state becomes the mark. */
void rig_move_mark(struct rig *rig);
void rig_rewind(struct rig *rig);

/* Rewinds, begins a run that gives no verdicts, and gives it the input. */
void rig_start(struct rig *rig, struct input input);
void rig_give(struct rig *rig, struct input input);

/* These go on with the run. The reason is STOP_TIME_LIMIT or STOP_STEPPED at the limit, STOP_IDLE
 * if the machine came to rest, and STOP_NONE if the rig is abandoned. */
enum stop_reason rig_run_until(struct rig *rig, uint64_t time_ps);
enum stop_reason rig_run_to_instruction(struct rig *rig, uint64_t instructions, uint64_t time_ps);

static inline uint64_t rig_now(const struct rig *rig)
{
    return rig->m->state->now_ps;
}

size_t rig_bytes_left(const struct rig *rig);
/* Whether the core sleeps, or is in a loop that changes nothing. */
bool rig_is_waiting(const struct rig *rig);

/* The core's registers, as the architecture numbers them. */
enum core_register {
    CORE_FIRST_SAVED = 4, /* by a function, for its caller */
    CORE_LAST_SAVED = 8,  /* those above may be set aside for other uses */
    CORE_SP = 13,
    CORE_LR = 14,
    CORE_PC = 15,
    CORE_XPSR = 16,
};

static inline uint32_t rig_register(const struct rig *rig, unsigned number)
{
    return rig->m->chip->cpu->read_register(rig->m, number);
}

/* The exception whose handler is running, or 0. */
unsigned rig_exception(const struct rig *rig);
/* For a recorder, as a handler is entered: whether it interrupts code that is no handler. */
bool rig_has_left_thread(const struct rig *rig);
