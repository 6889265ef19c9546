/*
 * Running one input, and judging it. docs/fuzzing-engine.md describes the method.
 *
 * An execution runs in slices of virtual time. What the firmware did in a slice, and where it then
 * is, make its pose. A glance ends at a pose that is known to be one of rest. A watch goes on for
 * much longer, and then finds out whether the firmware still serves its input.
 */
#pragma once

#include "worker/fuzz/edges.h"
#include "worker/fuzz/rig.h"

enum {
    MAX_SYMPTOMS = 4,
    MAX_CAUSES = 256,
    MAX_HOME_ADDRESSES = 64,
    POSE_SLOTS = 1 << 14,
    SYMPTOM_SLOTS = 1 << 12,
    CAUSE_ID_BYTES = 32,
    CAUSE_MESSAGE_BYTES = 640,
    SAMPLE_INPUTS = 3,
    /* That a watch may spend on firmware at rest: some seconds of a 1 kHz tick. */
    WATCH_WORK = 8000000,
};

/* How long a glance waits for the firmware to do more. */
struct patience {
    uint64_t settle_ps; /* at rest, after it last did something new */
    uint64_t work;      /* in any pose, after it last took input */
};

static inline struct patience patience_for_both(struct patience a, struct patience b)
{
    return (struct patience){max_u64(a.settle_ps, b.settle_ps), max_u64(a.work, b.work)};
}

/* What the firmware is like when nothing is wrong. */
struct habits {
    uint64_t byte_ps;    /* that it needs for a byte of input */
    uint64_t latency_ps; /* that input may have to wait for it */
    uint64_t latency_work;
    bool ends_unprompted; /* the empty input exits, or reaches `done_at` */
    bool takes_input;
    bool sleeps;
    bool serves_in_thread; /* code outside handlers reacts to any line of input */
    bool has_home_edges;
    /* Where it waits, for a main loop that has no edge. */
    uint32_t home_addresses[MAX_HOME_ADDRESSES];
    unsigned home_address_count;
    struct findings unprompted_findings;
    struct findings start_findings; /* from the origin to the mark */
};

/* A sign that something went wrong. Several may have one cause. */
struct symptom {
    enum failure_kind kind;
    uint64_t key; /* equal for symptoms that need not be looked into twice */
    /* Where and when it showed, and in what words. Its kind holds only if a finding was raised. */
    struct finding finding;
    uint64_t instructions; /* by when the damage was done */
};

struct cause {
    char id[CAUSE_ID_BYTES];
    enum failure_kind kind;
    char message[CAUSE_MESSAGE_BYTES];
    bool is_habit; /* the firmware ends so whatever it is given, and it is no failure */
    /* For the search. */
    bool is_reported;
    uint64_t untold_count;
};

enum pose_kind {
    POSE_UNKNOWN,
    POSE_PASSING, /* a glance has ended in it, and the firmware was well */
    POSE_HUNG,
    POSE_RESTING,
};

struct pose {
    uint64_t hash;
    enum pose_kind kind;
    struct cause *cause; /* of a hang */
};

enum ending {
    ENDING_NONE,
    ENDING_OVER,    /* it has exited, reached a place or crashed */
    ENDING_RESTING, /* it waits for input */
    ENDING_UNSURE,  /* the glance was not enough to tell */
};

struct execution {
    struct input input;
    enum ending ending;
    bool is_fatal;         /* a symptom has ended it */
    enum stop_reason stop; /* of the last slice */
    int32_t exit_code;
    uint64_t first_ps;
    uint64_t first_instruction;
    uint64_t first_work;
    uint64_t last_ps; /* these two are as of the last slice */
    uint64_t last_instruction;
    unsigned symptom_count;
    struct symptom symptoms[MAX_SYMPTOMS];
    unsigned findings_read;

    uint32_t slices;
    unsigned quiet_slices; /* since the chip last took input */
    bool is_pose_blurred;
    uint64_t pose;
    uint64_t glanced_pose; /* at which the glance ended */
    size_t bytes_left;
    /* Progress is the taking of input, by the chip or from a buffer of the firmware's. */
    uint64_t progress_ps;
    uint64_t progress_work;
    uint64_t unrest_ps;     /* since when it has neither made progress nor been seen to rest */
    uint32_t waiting_slice; /* from which on it has only waited, or 0 */
    /* News is progress, or an edge that is taken for the first time. */
    uint64_t news_ps;
    uint64_t news_instructions;
    bool rested_since_news;
    struct patience needed;       /* to see all of its news so far */
    struct patience needed_novel; /* and all edges that the corpus lacks */
    uint64_t longest_stall_ps;    /* of input that the chip did take in the end */
    uint64_t longest_stall_work;
    uint64_t taken_ps; /* when the chip last took a byte */
};

struct tester {
    struct rig rig;
    struct habits habits;
    struct execution execution;
    struct edges edges;
    struct pose poses[POSE_SLOTS];
    struct {
        uint64_t key;
        struct cause *cause;
    } known_symptoms[SYMPTOM_SLOTS];
    unsigned cause_count;
    struct cause causes[MAX_CAUSES];
};

/* start.c: moves the mark on for as long as an input could have had no effect. Returns false if the
 * firmware never takes any. */
bool start_find(struct tester *t, bool covers_lines);

/* habits.c. The first follows rig_init, and calls start_find, which may gather the lines that it
 * passes. */
void habits_learn(struct tester *t, bool covers_start);
struct input habits_sample(unsigned number);

/* execution.c. `log` may be NULL. The input must last until the next execution. */
void execution_begin(struct tester *t, struct input input, struct comparison_log *log);
void execution_glance(struct tester *t, struct patience patience);
/* Goes on after a glance, until the ending is sure. `work` is what it may spend on firmware at
 * rest. */
void execution_watch(struct tester *t, uint64_t work);
/* The parts of those. The second ends `length_ps` later, or when the machine rests. */
void execution_run_next_slice(struct tester *t);
void execution_run_slice(struct tester *t, uint64_t length_ps);
void execution_wait_long(struct tester *t, uint64_t limit_ps, uint64_t work);
uint64_t execution_least_slice_ps(const struct tester *t);
/* What is known of a pose; and adding to that. */
struct pose pose_find(const struct tester *t, uint64_t hash);
void pose_note(struct tester *t, struct pose pose);

/* serving.c. These two go on from where the machine is, and leave the execution's counts alone. The
 * first gives `role` to the edges that are taken outside handlers until `end_ps`. */
void serving_mark_thread(struct tester *t, uint64_t end_ps, enum edge_role role);
bool serving_goes_on(struct tester *t);
bool serving_is_at_home_address(const struct tester *t);

/* symptoms.c. The first reads the last slice's findings and stop, and may end the execution. */
void symptoms_gather(struct tester *t);
void symptoms_add_hang(struct tester *t);

/* causes.c: the causes of the execution's symptoms. Finding one out runs the machine, but leaves
 * the execution as it is. */
struct causes {
    unsigned count;
    struct cause *list[MAX_SYMPTOMS];
    uint64_t time_ps[MAX_SYMPTOMS]; /* when each showed */
};
/* `afresh` looks into known symptoms too, so that the messages are this execution's. */
struct causes causes_find(struct tester *t, bool afresh);
/* Its place in the list, or else the list's length. */
unsigned causes_index(const struct causes *causes, const struct cause *cause);

/* culprits.c. Both run the execution's input again. The first finds a return or a jump that went
 * astray shortly before a symptom. The second places `loop` in the loop that the firmware is in
 * from `from_ps` to `to_ps`, and says whether it saw a whole turn. */
struct stray {
    uint32_t address;
    bool is_pending; /* the function there faulted first, with its return address overwritten */
};
bool culprit_find_stray_jump(struct tester *t, const struct symptom *symptom, struct stray *stray);
bool culprit_find_loop(struct tester *t, uint64_t from_ps, uint64_t to_ps, struct finding *loop);
/* Whether the fault came as an instruction was fetched, so that its address is not to blame. */
bool culprit_is_fetch(const struct finding *fault);

/* report.c: replays an input that fails at `time_ps`. The message lies in the command's pool. */
Mcufarm__V1__FuzzFailure *report_failure(struct tester *t, const struct cause *cause,
                                         struct input input, uint64_t time_ps);
