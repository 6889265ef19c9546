/* A search, as the files of the verb `fuzz` share it. fuzz.c directs the workers, fuzz_quanta.c
 * speaks with them, and fuzz_report.c tells the client. */
#pragma once

#include "broker/server/holdings/fetch.h"
#include "broker/server/many/corpus_image.h"
#include "broker/server/many/fuzz_failures.h"
#include "proto/worker.pb-c.h"

enum {
    FUZZ_MAX_NOTICES = 16,
    FUZZ_MAX_WORKER_NOTICES = 12, /* which leaves room for all of the broker's */
};

enum fuzz_end {
    FUZZ_END_NONE,
    FUZZ_END_TIME,
    FUZZ_END_EXECUTIONS,
    FUZZ_END_FAILURE,
    FUZZ_END_CANCELLED,
    FUZZ_END_QUOTA,
    FUZZ_END_LOST,
};

/* A member's part in the search. */
struct seeker {
    TAILQ_ENTRY(seeker) link;
    struct crew_member *member;
    bool begun;
    bool is_searching; /* in a quantum that may make new inputs */
    bool was_told_to_finish;
    uint64_t executions;
    uint64_t promised;     /* how many more its quantum may make */
    size_t given_inputs;   /* it has, or made, the corpus up to here */
    size_t given_failures; /* likewise */
};

struct search {
    struct call *call;
    const Mcufarm__V1__FuzzRequest *request;
    struct crew *crew; /* NULL once the workers are done with */
    TAILQ_HEAD(, seeker) seekers;
    struct event *timer;
    struct image *given_corpus;
    struct fetch fetch;
    struct corpus_saving saving;

    enum fuzz_end end;     /* once there is one, no more inputs are made */
    struct failure cause;  /* of FUZZ_END_QUOTA and FUZZ_END_LOST */
    uint64_t finish_by_ms; /* since its start */
    bool has_begun;        /* a worker has told of its progress */
    Mcufarm__V1__FuzzCounts counts;
    struct corpus corpus;
    size_t reported_inputs; /* the client has, or gave, the corpus up to here */
    bool is_corpus_judged;  /* a worker has run all of it */
    struct fuzz_failures failures;
    Mcufarm__V1__Coverage *coverage;
    char *notices[FUZZ_MAX_NOTICES];
    size_t notice_count;
};

/* Whether it is the one that is to run the whole corpus at the end. */
bool seeker_covers_lines(const struct seeker *seeker);

/* In its turn: has it search, or finish if the search has ended. */
void seeker_send_quantum(struct search *search, struct seeker *seeker);

/* The first returns NULL for progress that makes sense, which the second then takes. */
const char *seeker_offence(const struct seeker *seeker,
                           const Mcufarm__Worker__SearchProgress *progress);
void seeker_take_progress(struct search *search, struct seeker *seeker,
                          Mcufarm__Worker__SearchProgress *progress);

/* Keeps a copy, unless it has one or has no room. */
void fuzz_add_notice(struct search *search, const char *text);

/* Sends an event. Returns whether there is more to tell. */
bool fuzz_report_progress(struct search *search);

/* For a search that has ended: tells what is left, stores the corpus, and ends the call. */
void fuzz_report_end(struct search *search);
