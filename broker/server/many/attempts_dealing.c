/* Who runs which attempts. A portion is what the latest quanta suggest will take one or two, and a
 * worker that finds its own much slower hands the rest back. So quick attempts cost few messages,
 * and slow ones still spread over the cores. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "broker/server/limits.h"
#include "broker/server/many/attempts_batch.h"

enum {
    FIRST_PORTION = 1024, /* a small batch is one command to one worker */
    MAX_PACE = 16384,
    PORTION_MAX_LISTED = 4096,
    PORTION_MAX_LISTED_BYTES = 128 * 1024,
    WHOSE_BYTES = 128,
};

static bool no_memory(struct failure *failure)
{
    errno = ENOMEM;
    return fail_with_errno(failure, "share out the attempts");
}

/* ---- Portions */

struct portion *portion_insert(struct batch *batch, struct portion *before, uint64_t first,
                               uint64_t count, struct encoded cursor)
{
    struct portion *portion = malloc(sizeof(*portion));
    if (portion == NULL) {
        return NULL;
    }
    *portion = (struct portion){.first = first, .count = count, .cursor = cursor};
    STAILQ_INIT(&portion->pieces);
    if (before != NULL) {
        TAILQ_INSERT_AFTER(&batch->portions, before, portion, link);
    } else {
        TAILQ_INSERT_HEAD(&batch->portions, portion, link);
    }
    return portion;
}

/* All but its first `count` become a portion that nobody has. */
static bool shorten(struct batch *batch, struct portion *portion, uint64_t count,
                    struct failure *failure)
{
    if (count >= portion->count) {
        return true;
    }
    uint64_t first = portion->first + count;
    struct encoded cursor = portion->cursor;
    attempts_list_skip(&cursor, sweeps_attempt_of(&batch->plan, first) -
                                    sweeps_attempt_of(&batch->plan, portion->first));
    if (portion_insert(batch, portion, first, portion->count - count, cursor) == NULL) {
        return no_memory(failure);
    }
    portion->count = count;
    return true;
}

/* The error waits for the attempts before it. One of those may yet be the one to stop at, or have
 * an error itself, and which is told must not depend on which worker was quicker. */
static void end_at_next_of(struct batch *batch, struct portion *portion,
                           const struct failure *error)
{
    portion->count = portion->received;
    batch->end = portion->first + portion->count;
    batch->has_error = true;
    batch->error = *error;
}

static bool is_open(const struct portion *portion)
{
    return portion->hand == NULL && portion->received < portion->count;
}

static bool is_wanted(const struct batch *batch, const struct portion *portion)
{
    return portion != NULL && portion->first < batch->end;
}

/* The first from `portion` on that nobody has, or NULL. */
static struct portion *next_open(const struct batch *batch, struct portion *portion)
{
    while (is_wanted(batch, portion) && !is_open(portion)) {
        portion = TAILQ_NEXT(portion, link);
    }
    return is_wanted(batch, portion) ? portion : NULL;
}

static uint64_t portion_size(const struct batch *batch)
{
    return batch->pace != 0 ? 2 * batch->pace - (batch->pace + 3) / 4 : FIRST_PORTION;
}

/* ---- Listed attempts */

static bool read_listed(struct encoded *cursor, uint64_t place, Mcufarm__V1__Attempt **attempt,
                        struct failure *failure)
{
    enum wire_status status = attempts_list_read(cursor, attempt);
    if (status == WIRE_TOO_LARGE || status == WIRE_TOO_COMPLEX) {
        return fail_as(failure, WIRE_ERROR_LIMIT,
                       "attempts[%" PRIu64 "] is larger than a request may be; give it less",
                       place);
    }
    if (status == WIRE_MALFORMED) {
        return fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT,
                       "attempts[%" PRIu64 "] is not a valid Attempt", place);
    }
    return status == WIRE_OK || no_memory(failure);
}

/* A hand's `firmware` is each name with a newline after it. */
static bool runs_firmware_of(const struct hand *hand, const Mcufarm__V1__Attempt *attempt)
{
    const char *rest = hand->firmware != NULL ? hand->firmware : "";
    for (size_t i = 0; attempt != NULL && i < attempt->n_images; i++) {
        size_t length = strlen(attempt->images[i]);
        if (strncmp(rest, attempt->images[i], length) != 0 || rest[length] != '\n') {
            return false;
        }
        rest += length + 1;
    }
    return rest[0] == '\0';
}

static bool note_firmware(struct hand *hand, const Mcufarm__V1__Attempt *attempt)
{
    size_t size = 1;
    for (size_t i = 0; i < attempt->n_images; i++) {
        size += strlen(attempt->images[i]) + 1;
    }
    char *end = hand->firmware = malloc(size);
    for (size_t i = 0; end != NULL && i < attempt->n_images; i++) {
        end = stpcpy(stpcpy(end, attempt->images[i]), "\n");
    }
    return end != NULL;
}

static void forget_listed(struct hand *hand)
{
    for (size_t i = 0; i < hand->listed_count; i++) {
        wire_free(hand->listed[i]);
    }
    free(hand->listed);
    hand->listed = NULL;
    hand->listed_count = 0;
}

/* Decodes those that the first `*count` of the portion belong to, and lowers `*count` to where the
 * firmware changes, one cannot be decoded or a command is full. */
static bool gather_listed(const struct batch *batch, struct hand *hand,
                          const struct portion *portion, uint64_t *count, struct failure *failure)
{
    uint64_t first = sweeps_attempt_of(&batch->plan, portion->first);
    uint64_t last = sweeps_attempt_of(&batch->plan, portion->first + *count - 1);
    size_t wanted = MIN(last - first + 1, PORTION_MAX_LISTED);
    forget_listed(hand);
    hand->listed = calloc(wanted, sizeof(void *));
    if (hand->listed == NULL) {
        return no_memory(failure);
    }
    struct encoded cursor = portion->cursor;
    while (hand->listed_count < wanted &&
           cursor.at - portion->cursor.at < PORTION_MAX_LISTED_BYTES) {
        Mcufarm__V1__Attempt *attempt;
        if (!read_listed(&cursor, first + hand->listed_count, &attempt, failure)) {
            break;
        }
        if (!runs_firmware_of(hand, attempt)) {
            wire_free(attempt);
            break;
        }
        hand->listed[hand->listed_count++] = attempt;
    }
    uint64_t end = (first + hand->listed_count) * batch->plan.combinations;
    *count = MIN(*count, end - portion->first);
    return hand->listed_count > 0;
}

/* ---- Hands */

static struct hand *hand_create(struct batch *batch, struct crew_member *member)
{
    struct hand *hand = calloc(1, sizeof(*hand));
    if (hand != NULL) {
        hand->member = member;
        member->state = hand;
        LIST_INSERT_HEAD(&batch->hands, hand, link);
        batch->hand_count++;
    }
    return hand;
}

void hand_free(struct batch *batch, struct hand *hand)
{
    if (hand->portion != NULL) {
        hand->portion->hand = NULL;
    }
    LIST_REMOVE(hand, link);
    batch->hand_count--;
    forget_listed(hand);
    free(hand->firmware);
    free(hand);
}

static void dismiss(struct batch *batch, struct hand *hand)
{
    crew_dismiss(hand->member);
    hand_free(batch, hand);
}

void batch_drop_failed(struct batch *batch, struct crew_member *member,
                       const struct failure *failure)
{
    struct hand *hand = member->state;
    if (hand == NULL) {
        batch->spares_fail = true;
        crew_dismiss(member);
        return;
    }
    if (hand->portion != NULL) {
        end_at_next_of(batch, hand->portion, failure);
    }
    dismiss(batch, hand);
}

bool batch_enlist(struct batch *batch, struct crew_member *member, struct failure *failure)
{
    struct hand *hand = member->state != NULL ? member->state : hand_create(batch, member);
    if (hand == NULL) {
        return no_memory(failure);
    }
    batch->most_hands = MAX(batch->most_hands, batch->hand_count);
    return true;
}

/* The hand has the firmware for the portion's first attempt. */
static bool give(struct batch *batch, struct hand *hand, struct portion *portion,
                 struct failure *failure)
{
    uint64_t count = MIN(portion->count, portion_size(batch));
    if ((portion->cursor.at != NULL && !gather_listed(batch, hand, portion, &count, failure)) ||
        !shorten(batch, portion, count, failure)) {
        return false;
    }
    hand->portion = portion;
    hand->has_news = true;
    portion->hand = hand;
    return true;
}

/* An idle one, with the attempt's firmware if there is such a one; or NULL. */
static struct hand *find_idle(const struct batch *batch, const Mcufarm__V1__Attempt *attempt)
{
    struct hand *found = NULL;
    for (struct hand *hand = LIST_FIRST(&batch->hands); hand != NULL;
         hand = LIST_NEXT(hand, link)) {
        if (hand->portion == NULL && (found == NULL || runs_firmware_of(hand, attempt))) {
            found = hand;
        }
    }
    return found;
}

static bool has_own_firmware(const Mcufarm__V1__Attempt *attempt)
{
    return attempt != NULL && attempt->n_images > 0;
}

/* Leaves the portion open if there is no room for another worker. */
static bool hire_for(struct batch *batch, struct portion *portion, Mcufarm__V1__Attempt *attempt,
                     struct failure *failure)
{
    struct crew_member *member;
    if (has_own_firmware(attempt)) {
        char whose[WHOSE_BYTES];
        bool named = attempt->name[0] != '\0';
        snprintf(whose, sizeof(whose), "attempts[%" PRIu64 "]%s%.80s%s",
                 sweeps_attempt_of(&batch->plan, portion->first), named ? " (" : "", attempt->name,
                 named ? ")" : "");
        member = crew_hire_with(batch->crew, attempt->images, attempt->n_images, whose);
    } else if (!batch->start_has_firmware) {
        return fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT,
                       "attempts[%" PRIu64 "] has no firmware: give `images` to it or to `start`",
                       sweeps_attempt_of(&batch->plan, portion->first));
    } else {
        member = crew_hire(batch->crew);
    }
    if (member == NULL) {
        return true;
    }
    struct hand *hand = hand_create(batch, member);
    if (hand == NULL) {
        crew_dismiss(member);
        return no_memory(failure);
    }
    if (has_own_firmware(attempt) && !note_firmware(hand, attempt)) {
        dismiss(batch, hand);
        return no_memory(failure);
    }
    return give(batch, hand, portion, failure);
}

/* These get their portions once they have joined, so nothing waits for them. */
static void hire_spares(struct batch *batch, const struct portion *open)
{
    uint64_t left = 0;
    for (; open != NULL; open = next_open(batch, TAILQ_NEXT(open, link))) {
        left += open->count;
    }
    while ((crew_size(batch->crew) - batch->hand_count) * portion_size(batch) < left &&
           crew_hire(batch->crew) != NULL) {
    }
}

/* `attempt` is the portion's first, if they are listed. */
static bool place(struct batch *batch, struct portion *portion, Mcufarm__V1__Attempt *attempt,
                  struct failure *failure)
{
    struct hand *idle = find_idle(batch, attempt);
    if (idle != NULL && runs_firmware_of(idle, attempt)) {
        return give(batch, idle, portion, failure);
    }
    if (idle != NULL) {
        dismiss(batch, idle);
    }
    if (idle != NULL || has_own_firmware(attempt) || crew_size(batch->crew) == 0 ||
        !batch->start_has_firmware || batch->spares_fail) {
        return hire_for(batch, portion, attempt, failure);
    }
    if (batch->pace != 0) {
        hire_spares(batch, portion);
    }
    return true;
}

static bool could_place(const struct batch *batch)
{
    return find_idle(batch, NULL) != NULL || crew_size(batch->crew) < crew_max_size(batch->crew);
}

/* The lowest portion that is under way always goes on, as the client waits for that one. */
static void ask_for_turns(struct batch *batch)
{
    struct hand *lowest = NULL;
    bool has_room = batch_has_room(batch);
    for (struct hand *hand = LIST_FIRST(&batch->hands); hand != NULL;
         hand = LIST_NEXT(hand, link)) {
        if (hand->portion == NULL) {
            continue;
        }
        if (lowest == NULL || hand->portion->first < lowest->portion->first) {
            lowest = hand;
        }
        if (has_room) {
            crew_ask_for_turn(hand->member);
        }
    }
    if (lowest != NULL) {
        crew_ask_for_turn(lowest->member);
    }
}

static void dismiss_the_needless(struct batch *batch)
{
    struct hand *hand = LIST_FIRST(&batch->hands);
    while (hand != NULL) {
        struct hand *next = LIST_NEXT(hand, link);
        if (hand->portion != NULL && !is_wanted(batch, hand->portion)) {
            dismiss(batch, hand);
        }
        hand = next;
    }
}

static bool place_by_first_attempt(struct batch *batch, struct portion *portion,
                                   struct failure *failure)
{
    Mcufarm__V1__Attempt *attempt = NULL;
    struct encoded cursor = portion->cursor;
    uint64_t listed_at = sweeps_attempt_of(&batch->plan, portion->first);
    bool placed = (cursor.at == NULL || read_listed(&cursor, listed_at, &attempt, failure)) &&
                  place(batch, portion, attempt, failure);
    wire_free(attempt);
    return placed;
}

/* With a full window, and no worker for the portion that the client waits for, one that is ahead
 * gives up its place. Were it to finish its portion, the window would have no bound. */
static void make_way(struct batch *batch)
{
    const struct portion *due = TAILQ_FIRST(&batch->portions);
    struct hand *hand = LIST_FIRST(&batch->hands);
    if (!is_wanted(batch, due) || !is_open(due) || batch_has_room(batch) || hand == NULL ||
        find_idle(batch, NULL) != NULL) {
        return;
    }
    struct portion *ahead = hand->portion;
    struct failure failure;
    if (ahead->received > 0 && !shorten(batch, ahead, ahead->received, &failure)) {
        end_at_next_of(batch, ahead, &failure);
    }
    dismiss(batch, hand);
}

void batch_deal(struct batch *batch)
{
    dismiss_the_needless(batch);
    make_way(batch);
    struct portion *portion = next_open(batch, TAILQ_FIRST(&batch->portions));
    while (portion != NULL && could_place(batch) &&
           (batch_has_room(batch) || portion == TAILQ_FIRST(&batch->portions))) {
        struct failure failure;
        if (!place_by_first_attempt(batch, portion, &failure)) {
            end_at_next_of(batch, portion, &failure);
        }
        portion = portion->hand != NULL ? next_open(batch, portion) : NULL;
    }
    dismiss_the_needless(batch);
    ask_for_turns(batch);
}

void batch_send_quantum(struct batch *batch, struct hand *hand)
{
    Mcufarm__Worker__BatchShare share = MCUFARM__WORKER__BATCH_SHARE__INIT;
    share.first = hand->portion->first;
    share.count = hand->portion->count;
    share.attempts = hand->listed;
    share.n_attempts = hand->listed_count;
    Mcufarm__Worker__BatchQuantum quantum = MCUFARM__WORKER__BATCH_QUANTUM__INIT;
    quantum.begin = hand->begun ? NULL : &batch->begin;
    quantum.share = hand->has_news ? &share : NULL;
    quantum.host_time_us = QUANTUM_US;
    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.kind_case = MCUFARM__WORKER__COMMAND__KIND_BATCH;
    command.batch = &quantum;
    crew_send(hand->member, &command);
    hand->begun = true;
    hand->has_news = false;
    forget_listed(hand);
}

bool batch_adapt(struct batch *batch, struct hand *hand, uint64_t completed,
                 struct failure *failure)
{
    struct portion *portion = hand->portion;
    uint64_t left = portion->count - portion->received;
    if (left == 0) {
        if (completed == portion->count && completed >= batch->pace) {
            batch->pace = MIN(2 * completed, MAX_PACE);
        }
        batch->pace = MAX(batch->pace, 1);
        portion->hand = NULL;
        hand->portion = NULL;
        return true;
    }
    batch->pace = MIN(MAX(completed, 1), MAX_PACE);
    if (left <= 2 * completed + 1 || crew_max_size(batch->crew) == 1) {
        return true;
    }
    hand->has_news = true;
    return shorten(batch, portion, portion->received + completed + 1, failure);
}
