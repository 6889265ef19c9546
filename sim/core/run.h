/* Running a machine: a run has stop conditions, and proceeds in as many portions as its caller
 * likes. Neither the portions nor the engine change what happens or where the run stops. */
#pragma once

#include "sim/core/cpu.h"
#include "sim/core/profile.h"
#include "sim/core/stop_points.h"

struct machine;
struct read_notes;

enum stop_reason {
    STOP_NONE,
    STOP_EXITED,
    STOP_MATCHED,
    STOP_TIME_LIMIT,
    STOP_IDLE,
    STOP_STUCK,
    STOP_FAULT,
    STOP_STEPPED, /* the instruction limit was reached */
    STOP_BREAKPOINT,
};

/* Without a duration, a run ends when the machine is at rest, or after this long. */
#define RUN_DEFAULT_LIMIT_PS (10 * PS_PER_S)

enum {
    /* With this much console output waiting, run_continue returns to have it collected. */
    RUN_OUTPUT_BATCH_BYTES = 32 * KIB,
    RUN_MAX_BAUD = 100000000,
};

/* What a run may wait for on a pin. A level that holds already ends the run at once. */
enum pin_condition {
    PIN_CHANGES,
    PIN_RISES,
    PIN_FALLS,
    PIN_IS_HIGH,
    PIN_IS_LOW,
    PIN_IS_ACTIVE, /* these two for an LED or a button */
    PIN_IS_INACTIVE,
};

struct run_options {
    bool has_duration;
    uint64_t duration_ps;
    uint64_t max_instructions; /* 0 for no limit */
    const uint8_t *until;      /* console text that ends the run */
    size_t until_size;
    const char *until_pin; /* a pin's name or label, or NULL; whichever comes first ends the run */
    enum pin_condition pin_condition;
    bool stop_on_fault;
    bool stop_on_break; /* before a breakpoint instruction, which would otherwise fault */
    uint32_t baud;      /* of the console's far end; 0 if it adapts to the firmware's */
    const char *uart;   /* the console's, for `baud`; NULL for whichever is used */
    struct stop_point_lists points;
    bool coverage; /* see coverage.h */
    /* It gets no verdict, which is slow: only `idle` or `time-limit`, with no message. */
    bool unjudged;
    /* A stop as `idle` or `time-limit` may lack its message and its place until verdict_explain. It
     * has the same reason, and takes a small part of the time. */
    bool terse;
};

struct stop {
    enum stop_reason reason;
    int32_t exit_code;
    uint32_t address; /* of the instruction to blame, or else of the next one */
    char message[400];
    struct stop_point_hit hit;
    bool is_unexplained;        /* see `terse` */
    enum cpu_activity activity; /* of such a stop */
    bool has_view; /* the machine was waiting in a loop, and this is how it looks there */
    struct cpu_view view;
};

/* What the bus saw while `active`, for the proof that a loop changes nothing. */
struct bus_watch {
    bool active;
    /* An access to a register changed something or asked for the time. */
    bool changed;
    bool refreshed;           /* a watchdog was, which alone is no change */
    bool reported;            /* a finding was raised */
    uint64_t expiry_ps;       /* when a value that was read will change by itself; 0 if never */
    struct read_notes *notes; /* or NULL: see steady_read.h */
};

/* The progress of the current run. It is not part of the machine's state. */
enum {
    RUN_TIMED_READS = 8
};

struct run {
    struct stop stop;
    uint64_t deadline_ps;
    uint64_t limit_instructions;
    bool has_duration;
    bool stop_on_fault;
    bool stop_on_break;
    bool unjudged;
    bool is_terse;
    uint64_t work;         /* that run_continue has done */
    bool stepped;          /* the instruction limit was reached, and is now the deadline */
    uint64_t pause_tick;   /* from here on the CPU may return whenever it suits it */
    uint64_t charged_work; /* in this turn, by run_charge */
    uint64_t probe_tick;   /* when to look next for a loop that changes nothing */
    uint64_t probe_interval;
    uint64_t ticked_deadline_ps; /* 0 once the core's rate has changed */
    uint64_t deadline_tick;      /* of the core, for that time */
    bool proved;                 /* the last look found one */
    bool looping;        /* the CPU is in such a loop, and nothing has happened since the proof */
    bool watches_memory; /* the last look found one that reads no register */
    bool roused;         /* an alarm has just ended a sleep or such a loop */
    struct cpu_loop loop;
    uint64_t loop_expiry_ps; /* as in bus_watch */
    bool loop_refreshes;     /* likewise */
    bool long_busy;          /* many looks in a row have found none */
    uint64_t looked_reads;   /* `register_reads` at the last look for a counting wait */
    uint64_t next_look_instructions;
    bool looks_ahead; /* this machine is a copy: see foresight.h */
    uint64_t first_instruction;
    uint64_t register_writes;
    uint64_t register_reads;
    uint64_t read_ticks[RUN_TIMED_READS]; /* of the latest ones, by their count modulo its size */
    struct profile profile;
    unsigned calls_at_instant; /* of machine_ring_alarms, that have left alarms due */
};

static inline void run_count_read(struct run *run, uint64_t tick)
{
    run->read_ticks[run->register_reads++ % RUN_TIMED_READS] = tick;
}

/* For run_begin: finds the pin of the options, or NO_PIN; then has the run wait for it. */
bool run_find_awaited_pin(const struct machine *m, const struct run_options *options, unsigned *pin,
                          struct sim_error *error);
void run_await_pin(struct machine *m, unsigned pin, enum pin_condition condition);

/* Starts a run, and clears the findings. Fails for too long a time or text, or a wrong pin. */
bool run_begin(struct machine *m, const struct run_options *options, struct sim_error *error);

/* Does about `work` units of the run, each as costly as a simulated cycle (from a fraction of a
 * host nanosecond to some tens). Returns true once the run has stopped: see `m->run.stop`. It
 * returns early to have console output collected. A run may be abandoned between portions. */
bool run_continue(struct machine *m, uint64_t work);

/* Lets a run that a breakpoint or its instruction limit has stopped go on, to these limits. */
void run_resume(struct machine *m, uint64_t deadline_ps, uint64_t limit_instructions);

/* Counts host work that takes no virtual time, so that firmware cannot make a portion long. */
void run_charge(struct machine *m, uint64_t work);

/* A hash of which alarms are set, whatever their times. */
uint64_t run_armed_alarms(const struct machine *m);

/* "time-limit" */
const char *stop_reason_name(enum stop_reason reason);

/* Ends the run once the present instruction or alarm is over. The first request wins. */
void machine_request_stop(struct machine *m, enum stop_reason reason, const char *format, ...)
    PRINTF_LIKE(3);
