/* A crew is the workers of one request, each in the state that the request's `Start` describes.
 * They are sessions that no client can name. The crew makes them, has the scheduler grant their
 * quanta, holds them to the tenant's limits, and keeps them waiting while the client is behind with
 * its reading. What their quanta do is up to the verb.
 *
 * A verb has `.cancel = crew_cancel`, begins with crew_open and crew_hire, and calls crew_close as
 * its call is released. A member's life is `joined`, and then any number of crew_ask_for_turn,
 * `turn`, crew_send and `replied`. */
#pragma once

#include "broker/server/base.h"
#include "proto/worker.pb-c.h"

struct call;
struct crew;
struct session;

struct crew_member {
    unsigned number;         /* from 0, in the order of their hiring */
    struct session *session; /* from `joined` on: for its `status` and its `images` */
    /* The verb's. Until it is set, a member that the host has no room for after all is dropped
     * without a word, if there are others. */
    void *state;
};

enum crew_halt {
    CREW_CANCELLED, /* by the client, by the end of its connection, or as the server stops */
    CREW_QUOTA,
    CREW_FAILED, /* a worker could not be made, refused a command or was lost */
};

/* These are called from the event loop, never from inside a function below. Any may end the call.
 */
struct crew_ops {
    /* The member is at the start, and rests. */
    void (*joined)(void *owner, struct crew_member *member);
    /* It has a core. This must call crew_send, crew_rest or crew_dismiss, or end the call. */
    void (*turn)(void *owner, struct crew_member *member);
    /* The reply is of the command's kind, and its effort is billed. The member rests. The verb may
     * take parts out of the reply, to free them later. */
    void (*replied)(void *owner, struct crew_member *member, Mcufarm__Worker__Reply *reply);
    /* Optional. If it is set, the first cancel of a client that is still there calls it in place of
     * halting, and the verb may have more turns to wind up. */
    void (*wind_up)(void *owner);
    /* Optional. If it is set, a member that could not be brought to the start, or has refused a
     * command, does not halt the crew. This must dismiss it, or end the call. */
    void (*failed)(void *owner, struct crew_member *member, const struct failure *failure);
    /* The last call, once every command under way has been `replied` to. It may come before any
     * member has joined. The failure's message says why. The verb is to end its call. */
    void (*halted)(void *owner, enum crew_halt halt, const struct failure *failure);
};

struct crew_plan {
    const Mcufarm__V1__Start *start; /* the request's, which may be NULL */
    uint64_t max_workers;            /* 0 for one on each core, which is also the most */
    bool gather_coverage;            /* in the start's run; every member then has its lines */
    bool images_come_later;          /* the start needs none, as every member gets its own */
    const struct crew_ops *ops;
    void *owner;
};

/* Checks the start, and whether the tenant may begin a run. It makes no worker yet. */
struct crew *crew_open(struct call *call, const struct crew_plan *plan, struct failure *failure);

/* Ends the workers and frees the members, with no further call of the ops. Takes NULL too. */
void crew_close(struct crew *crew);

/* For the verb's descriptor, and for a server that stops. Without an open crew it does nothing. */
void crew_cancel(struct call *call);

/* Starts to make a member. Returns NULL if the crew is full or halting, or the tenant has no room
 * for another; a crew that is left with none then halts. Hire the others once the first has joined,
 * so that they need not repeat a long start. */
struct crew_member *crew_hire(struct crew *crew);

/* The same with other firmware, which on a snapshot is programmed as by reflash. An error in its
 * making begins with `whose`. The names must last as long as the member. */
struct crew_member *crew_hire_with(struct crew *crew, char **images, size_t image_count,
                                   const char *whose);

/* Ends its worker, whatever that is doing, and frees it. */
void crew_dismiss(struct crew_member *member);

/* Takes a resting member out of the crew. Its session is the caller's to publish or close. */
struct session *crew_hand_over(struct crew_member *member);

/* The members that it has, joined or not, and the most that it may have. */
unsigned crew_size(const struct crew *crew);
unsigned crew_max_size(const struct crew *crew);

/* For a member that has joined; it does nothing unless that one rests. `turn` follows once there is
 * a core and the client has caught up, unless the crew halts. */
void crew_ask_for_turn(struct crew_member *member);

/* In its turn: sends a quantum of QUANTUM_US (limits.h), or passes. */
void crew_send(struct crew_member *member, const Mcufarm__Worker__Command *command);
void crew_rest(struct crew_member *member);

/* For a reply that makes no sense: "sent too many results". The crew halts as CREW_FAILED. */
void crew_condemn(struct crew_member *member, const char *offence);

/* Counts console bytes that the client is sent against the limit `run_output`. */
void crew_count_output(struct crew *crew, uint64_t bytes);

/* The host's time since crew_open. */
uint64_t crew_elapsed_ms(const struct crew *crew);
