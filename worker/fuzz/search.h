/* A worker's search: it makes inputs from those of its corpus, and keeps what is new. */
#pragma once

#include "worker/fuzz/chance.h"
#include "worker/fuzz/corpus.h"
#include "worker/fuzz/dictionary.h"
#include "worker/fuzz/edits.h"

enum {
    LOGGED_COMPARISONS = 2048,
    MAX_FEATURES = 512,
    MAX_GUARDS = 32,
    SOLVED_SLOTS = 1 << 16,
};

struct logged_run {
    struct comparison_log log;
    struct comparison entries[LOGGED_COMPARISONS];
};

/* What an input has that the corpus lacks. */
struct novelty {
    unsigned count;
    struct {
        uint16_t place;
        uint8_t class_bit;
        bool is_new_edge; /* any count will do */
    } features[MAX_FEATURES];
};

/* How an input passes a guard. */
enum guard_kind {
    GUARD_VALUE, /* it holds the other operand, */
    GUARD_TEXT,  /* or its digits */
    GUARD_SUM,   /* its last byte is added to the others, */
    GUARD_XOR,   /* or combined with them by exclusive or */
    GUARD_KINDS,
};

struct guard {
    uint32_t address;
    enum guard_kind kind;
    bool wants_left;
    unsigned passes; /* with different values, of which these are the last bytes */
    uint64_t values[BITSET_WORDS(UINT8_MAX + 1)];
};

/* Whoever hosts the search hears of what it finds, and says when it may go on. */
struct search_host {
    /* Waits until another execution is allowed. Returns false if the search is to make no more. */
    bool (*may_execute)(void *context);
    void (*found_input)(void *context, struct input input);
    void (*found_failure)(void *context, Mcufarm__V1__FuzzFailure *failure);
    /* Whether another worker has told of it. */
    bool (*knows_failure)(void *context, const char *id);
    void *context;
};

struct search {
    struct tester tester;
    struct search_host host;
    struct chance chance;
    size_t max_input_bytes;
    uint64_t executions;
    uint64_t optional_work;   /* of watches that nothing new called for */
    uint64_t solving_work;    /* of the turns that solve an entry */
    struct patience patience; /* the most that any entry has */
    struct corpus corpus;
    struct dictionary given_words;
    struct dictionary flash_words;
    struct dictionary compared_words;
    unsigned seeds_run;
    bool ignores_counts; /* for now, only new edges are new */
    struct draft failing_inputs[MAX_CAUSES];

    struct draft parent; /* a copy of the current entry's input */
    struct draft child;
    struct logged_run parent_run;
    struct logged_run child_run;
    struct logged_run quiet_run; /* of trimming, which comes between a child's run and its use */
    bool was_fruitless;          /* the last input neither joined the corpus nor failed */
    unsigned guard_count;
    struct guard guards[MAX_GUARDS];
    bool has_sure_guard;
    struct edits edits;
    struct edits mendings;
    uint32_t tried_hashes[SOLVED_SLOTS];
    uint8_t solved_counts[SOLVED_SLOTS]; /* by a hash of a comparison and its goal */
    /* Those that have had equal operands in an entry's run, by a hash of their address. */
    uint64_t met_comparisons[BITSET_WORDS(SOLVED_SLOTS)];
};

/* search.c. The first takes a zeroed search that has its host, and the rig's `pause`. */
bool search_init(struct search *s, struct session *session, const Mcufarm__V1__FuzzRequest *request,
                 struct sim_error *error);
void search_release(struct search *s);
/* Runs an input of the client's, or of another worker's. */
void search_take(struct search *s, struct input input);
/* Makes and runs some inputs of its own. */
void search_take_turn(struct search *s);
/* Runs the corpus and the failures for their lines. */
void search_cover_lines(struct search *s);

/* sifting.c. The first runs an input that was made from the current entry, if there is one, and
 * keeps whatever it brings. It returns false if no more are to be made. `run` may be NULL. */
bool sifting_try(struct search *s, struct input input, struct logged_run *run);
void sifting_try_given(struct search *s, struct input input);
/* Adds the input that was last tried, as it is, for a merit that its edges do not show. */
void sifting_keep(struct search *s, struct input input);

/* shrinking.c. Makes the draft as short as it can while `holds` does. */
struct shrink_test {
    /* It may mend the draft first. */
    bool (*holds)(void *context, struct draft *draft);
    bool (*goes_on)(void *context);
    void *context;
};
void shrinking_shorten(struct draft *draft, const struct shrink_test *test);
/* Slower, for a short draft: a needless message may have any size and place. */
void shrinking_remove_messages(struct draft *draft, const struct shrink_test *test);
/* Then replaces the bytes that do not matter by `plain`. */
void shrinking_simplify(struct draft *draft, const struct shrink_test *test, uint8_t plain);

/* failures.c: counts a failure, and tells of and minimises a new one. `is_late` says that a glance
 * may take the firmware to be at rest. */
struct sighting {
    struct cause *cause;
    struct input input;
    uint64_t time_ps;
    struct patience patience;
    bool is_late;
};
void failures_note(struct search *s, const struct sighting *sighting);

/* mutations.c: makes `child` from `parent`. */
void mutations_apply(struct search *s);

/* operands.c: puts the operands of the current entry's comparisons into it. Returns as sifting_try.
 */
bool operands_solve(struct search *s);

/* guards.c. The first follows a logged run of `child`, and tries it again with a guard mended, or
 * with guesses at one that `parent_run` passed. It returns as sifting_try. */
bool guards_try_mended(struct search *s);
/* Mends a known guard that `child_run` failed, and returns whether there was one. It does so at the
 * last place that fits, or sometimes at any. */
bool guards_mend(struct search *s, struct draft *draft, bool at_random);
/* The same, with a run of its own that is not counted or judged. */
void guards_mend_quietly(struct search *s, struct draft *draft, struct patience patience);
bool guards_are_passed(const struct search *s, const struct comparison_log *log);
bool guards_log_has(const struct comparison_log *log, struct comparison wanted);
