/* A session: one machine, from its making until it is closed. It has a worker unless it is paused.
 * If the worker is lost, the session stays, to say why. */
#pragma once

#include "broker/server/holdings/fetch.h"
#include "broker/server/sessions/load.h"
#include "broker/server/sessions/queue.h"
#include "broker/server/sessions/status.h"

struct call;
struct connection;
struct draft;
struct snapshot;

/* What a machine is made of, all of it in memory. The session takes references of its own. */
struct recipe {
    const Mcufarm__V1__Board *board;
    const struct image_set *images;
    struct snapshot *snapshot; /* NULL to load the images and power on */
    struct labels *labels;
    const char *parent_id;    /* or NULL */
    uint64_t expires_unix_ms; /* or 0 */
    /* These must last until `made` is called. */
    struct load *load; /* without a snapshot: where the images go, and the parts */
    const char *engine;
    void *context;
    uint64_t seed;
    bool lenient;
    bool want_state_hash; /* in the session's status, by the time that `made` is called */
    /* Called from the event loop. `failure` is NULL if the session is now awake. */
    void (*made)(void *context, const struct failure *failure);
};

enum session_state {
    SESSION_NEW,
    SESSION_AWAKE,
    SESSION_PAUSED, /* until it is quite awake again */
    SESSION_LOST,
};

typedef void session_reply_handler(struct call *call, Mcufarm__Worker__Reply *reply);

/* For an unpublished session that takes its commands from a driver, and not from calls. */
struct session_driver {
    /* The reply is of the right kind, and the session's status is up to date. */
    void (*replied)(void *context, Mcufarm__Worker__Reply *reply);
    /* The worker has refused the command, or is lost. */
    void (*failed)(void *context, const struct failure *failure);
};

struct session {
    struct record record;
    struct tenant *tenant;
    enum session_state state;
    bool published;
    bool tied; /* to a connection, with which it closes */
    LIST_ENTRY(session) connection_link;
    const Mcufarm__V1__Board *board;
    struct image_set images;  /* pinned while it has a worker */
    struct image_set offered; /* the latest that were put with tokens for this session */
    struct labels *labels;
    char parent_id[ID_BYTES];
    char *notice;
    struct status status;

    struct worker *worker;
    char *lost_reason;
    struct recipe *recipe; /* while its machine is being made */
    struct queue queue;
    session_reply_handler *on_reply;
    const struct session_driver *driver;
    void *driver_context;
    LIST_HEAD(, follower) followers;
    unsigned follower_count;

    /* lifetime.h */
    uint64_t created_unix_ms;
    uint64_t expires_unix_ms; /* 0 for never */
    uint64_t last_used_ns;
    struct event *timer;

    /* pausing.h and saving.h */
    struct snapshot *last_pause;
    struct snapshot *earlier_pause; /* the store's, until it has taken the last one */
    bool pause_is_current;          /* the machine has not changed since */
    bool pause_is_stored;           /* and the store is known to say so */
    bool record_may_say_paused;     /* so it must be told before the machine changes */
    bool recorded;                  /* the store may have a record of it */
    struct fetch fetch;
    struct commit *commit;

    /* pauser.h */
    bool due_to_pause;
    TAILQ_ENTRY(session) due_link;
};

/* A session as clients see it. It points into the session. */
struct session_view {
    Mcufarm__V1__Session message;
    char *image_ids[WIRE_SESSION_MAX_IMAGES];
};

/* One with no id and no machine, whatever the tenant's limit. */
struct session *session_new(struct tenant *tenant, struct failure *failure);

/* Starts to make a session. Whatever the outcome, it is the caller's to publish or close. */
struct session *session_make(struct tenant *tenant, const struct recipe *recipe,
                             struct failure *failure);
bool session_publish(struct session *session, struct failure *failure);

/* A client's new sessions are enrolled, and published once the draft is committed. The machines
 * stay in memory; the records are there to say, after a crash, what was lost. With `tie`, the
 * session is closed when that connection ends. Both of the others fail if the client has gone. */
void session_enrol(struct session *session, struct connection *tie, struct draft *draft);
bool session_check_client(const struct call *call, struct failure *failure);
bool session_publish_for(const struct call *call, struct session *const *sessions, unsigned count,
                         struct failure *failure);

/* For a session without a worker: starts to make its machine, with the images that it has. If that
 * fails, now or later, the session is as it was. */
bool session_start_machine(struct session *session, const struct recipe *recipe,
                           struct failure *failure);

/* Ends the worker and frees the session. Its calls get `failure`; an unpublished one has none. The
 * first also removes its record and its tokens, which the second leaves for the next server. */
void session_close(struct session *session, const struct failure *failure);
void session_free(struct session *session, const struct failure *failure);

struct session *session_find(struct tenant *tenant, const char *id, struct failure *failure);
/* Fills in the error for an id that is no session's. Returns NULL. */
struct session *session_not_found(const char *id, struct failure *failure);

/* "ready", "running", "paused" or "lost" */
const char *session_state_name(const struct session *session);
void session_describe(struct session *session, struct session_view *view);

/* Makes these the session's images. `notice` is the worker's word on them, and may be empty. */
void session_set_images(struct session *session, const struct image_set *images,
                        const char *notice);

/* These end the worker, if there is one. The first puts the session in the state of its last
 * pause. */
void session_set_paused(struct session *session);
void session_set_lost(struct session *session, const char *reason);

/* Tells the store and the audit log. */
void session_record_loss(struct session *session);

/* For a lost session: the error that its requests get. */
void session_explain_loss(const struct session *session, struct failure *failure);

/* Sends a command for the call whose turn it is. `on_reply` gets a reply of the right kind, with
 * the session's status brought up to date. On any failure the call is ended instead. */
void session_command(struct call *call, const Mcufarm__Worker__Command *command,
                     const struct wire_fds *fds, session_reply_handler *on_reply);

/* For a reply that makes no sense: the session is lost, and the call will be told so. */
void session_condemn(struct session *session, const char *offence);
