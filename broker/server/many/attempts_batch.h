/* What the files of the verb `attempts` share. The attempts that the client has yet to be told of
 * are a list of portions, in the order of their numbers. attempts_dealing.c gives them to workers,
 * attempts_results.c passes on what the first of them has yielded, and attempts.c begins and ends.
 */
#pragma once

#include "broker/server/many/attempts_list.h"
#include "broker/server/many/attempts_tally.h"
#include "broker/server/many/crew.h"

/* Which attempts a word of the request means. */
enum verdicts {
    VERDICTS_NONE = 0,
    VERDICTS_FAILURES = 1 << 0,
    VERDICTS_SUCCESSES = 1 << 1,
    VERDICTS_ALL = VERDICTS_FAILURES | VERDICTS_SUCCESSES,
};

static inline bool verdicts_have(enum verdicts verdicts, uint64_t key)
{
    return (verdicts & (key_is_success(key) ? VERDICTS_SUCCESSES : VERDICTS_FAILURES)) != 0;
}

/* What one quantum yielded. */
struct piece {
    STAILQ_ENTRY(piece) link;
    uint64_t first;
    size_t cost_bytes;
    Mcufarm__Worker__BatchProgress *progress;
};

/* Attempts with consecutive numbers. */
struct portion {
    TAILQ_ENTRY(portion) link;
    uint64_t first;
    uint64_t count;
    uint64_t received;
    struct encoded cursor;       /* at the listed attempt that `first` belongs to */
    struct hand *hand;           /* while a worker has it */
    STAILQ_HEAD(, piece) pieces; /* that wait for their turn */
};

/* What the verb knows of a member of its crew. */
struct hand {
    LIST_ENTRY(hand) link;
    struct crew_member *member;
    char *firmware; /* the names of its images, or NULL for those of the start */
    bool begun;
    struct portion *portion;       /* NULL while it is idle */
    bool has_news;                 /* it is yet to be told of its portion, or that it has shrunk */
    Mcufarm__V1__Attempt **listed; /* for that news */
    size_t listed_count;
};

struct batch {
    struct call *call;
    struct crew *crew;
    Mcufarm__V1__AttemptsRequest begin; /* as workers get it */
    struct sweep_plan plan;
    enum verdicts streamed;
    enum verdicts stopping;
    bool start_has_firmware;
    uint64_t first; /* these two bound the numbers that are still wanted */
    uint64_t end;
    bool has_error; /* attempt `end` cannot be made, which counts once all before it are told */
    struct failure error;

    TAILQ_HEAD(portions, portion) portions;
    LIST_HEAD(, hand) hands;
    unsigned hand_count;
    unsigned most_hands;
    uint64_t pace;        /* attempts in a quantum; 0 until there has been one */
    size_t waiting_bytes; /* of all pieces */
    bool awaits_turn;
    bool spares_fail; /* so workers are hired only for an attempt, which then has the error */

    struct session *session; /* that is being reopened */
    struct attempts_tally tally;
};

static inline bool batch_is_complete(const struct batch *batch)
{
    return batch->first + batch->tally.done == batch->end;
}

/* ---- attempts.c. These end the call. */

/* For one that is complete. */
void batch_finish(struct batch *batch);
/* For the hand that has run the attempt to reopen. */
void batch_reopen(struct batch *batch, struct hand *hand);
void batch_fail(struct batch *batch, const struct failure *cause);

/* ---- attempts_dealing.c */

/* Returns NULL without memory. It goes after `before`, or first. */
struct portion *portion_insert(struct batch *batch, struct portion *before, uint64_t first,
                               uint64_t count, struct encoded cursor);

/* Gives idle workers portions, hires more, and asks for their turns. */
void batch_deal(struct batch *batch);

/* Dismisses a member that has failed. The batch is to end at the attempt that it was to make. */
void batch_drop_failed(struct batch *batch, struct crew_member *member,
                       const struct failure *failure);

/* For a member that has joined. */
bool batch_enlist(struct batch *batch, struct crew_member *member, struct failure *failure);
void batch_send_quantum(struct batch *batch, struct hand *hand);

/* For a quantum that has completed so many, which its portion counts already. */
bool batch_adapt(struct batch *batch, struct hand *hand, uint64_t completed,
                 struct failure *failure);

/* The member stays. */
void hand_free(struct batch *batch, struct hand *hand);

/* ---- attempts_results.c */

/* Passes on what is due, and deals. The call may have ended on return. */
void batch_go_on(struct batch *batch);

/* Takes the progress out of the reply, and goes on likewise. */
void batch_take(struct batch *batch, struct hand *hand, Mcufarm__Worker__Reply *reply);

/* Passes on all that is in order. */
bool batch_deliver_all(struct batch *batch, struct failure *failure);

/* Whether workers that are ahead of the first may go on. */
bool batch_has_room(const struct batch *batch);
void portion_free(struct batch *batch, struct portion *portion);
