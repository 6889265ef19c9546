/* What crew.c and crew_start.c share. */
#pragma once

#include "broker/server/many/crew.h"
#include "broker/server/sessions/recipe.h"

enum member_state {
    MEMBER_RESTING,
    MEMBER_HELD,   /* it wants a turn, but the client is behind */
    MEMBER_ASKING, /* for a core */
    MEMBER_BUSY,   /* with a command */
    MEMBER_FAILED, /* the verb is yet to be told */
};

struct member;
typedef void member_reply_handler(struct member *member, Mcufarm__Worker__Reply *reply);

struct member {
    struct crew_member shown; /* first, so that each converts to the other */
    TAILQ_ENTRY(member) link;
    struct crew *crew;
    enum member_state state;
    bool joined;
    uint64_t quanta;                /* that it has been sent */
    member_reply_handler *on_reply; /* for the command under way */
    struct failure failure;         /* of MEMBER_FAILED */

    /* For its way to the start. */
    char *whose;          /* for errors, if it has firmware of its own */
    struct recipe recipe; /* in that case, unless it starts from a snapshot */
    struct load *reflash; /* or else */
    bool is_clone;
    struct fetch fetch;
    uint64_t start_began_ns; /* virtual time */
    struct blob *blob;       /* of the snapshot that it is writing */
};

struct crew {
    struct call *call;
    struct crew_plan plan;
    struct recipe recipe;   /* of the start; it has no board if the images come later */
    struct snapshot *clone; /* of a member at the start, if the way there is long */
    TAILQ_HEAD(, member) members;
    unsigned size;
    unsigned max_size;
    unsigned hired;
    bool any_has_joined;
    uint64_t began_ns; /* by now_steady_ns */
    uint64_t output_bytes;
    struct event *review; /* looks at the limits while members wait, and calls the verb */

    bool wind_up_due;
    bool was_cancelled;
    bool halting;
    bool is_over; /* the verb has been told */
    enum crew_halt halt;
    struct failure halt_cause;
};

/* ---- crew.c */

void member_ask_for_core(struct member *member);
void member_send(struct member *member, const Mcufarm__Worker__Command *command,
                 const struct wire_fds *fds, member_reply_handler *on_reply);
void member_join(struct member *member);

/* For one that has not joined: frees it if the crew can do without, and else reports it. */
void member_fail(struct member *member, const struct failure *failure);

/* Has the session take its commands from the member. */
void member_drive(struct member *member, struct session *session);

/* ---- crew_start.c */

bool crew_plan_start(struct crew *crew, struct failure *failure);
bool member_plan_firmware(struct member *member, char **images, size_t image_count,
                          struct failure *failure);

/* Ends in member_join or member_fail; the second may come at once. */
void member_make(struct member *member);

/* In the turn of a member that has not joined. */
void member_run_to_start(struct member *member);
void member_release_start(struct member *member);
