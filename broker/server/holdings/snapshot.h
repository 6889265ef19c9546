/* Snapshots, listed or not. The broker keeps their bytes without looking into them. */
#pragma once

#include "broker/server/holdings/image.h"
#include "broker/server/sessions/status.h"

struct call;
struct session;

struct snapshot {
    struct record record;
    struct tenant *tenant;
    unsigned references;
    struct blob *blob;
    const Mcufarm__V1__Board *board;
    struct image_set images; /* pinned, unless it is stored */
    unsigned newly_listed;   /* a bit for each image that is to be listed only if the snapshot is */
    bool stored;
    bool temporary;
    struct status status;
    uint64_t created_unix_ms;
    char session_id[ID_BYTES];
};

/* A snapshot as clients see it. It points into the snapshot. */
struct snapshot_view {
    Mcufarm__V1__Snapshot message;
    char *image_ids[WIRE_SESSION_MAX_IMAGES];
};

/* It decides which limits apply. */
enum snapshot_purpose {
    SNAPSHOT_TO_LIST,
    SNAPSHOT_TO_FORK,
    SNAPSHOT_TO_PAUSE, /* it has the whole session in it */
    SNAPSHOT_TO_CLONE, /* so has this, with the limits of a fork */
};

/* Takes over the blob, even if it fails, and returns the one reference. Unless the blob is one that
 * the store has, the images must be in memory. */
struct snapshot *snapshot_create(struct blob *blob, const Mcufarm__V1__Board *board,
                                 const struct image_set *images, struct failure *failure);

/* Takes a snapshot of the call's session, using the call's `state`. Then calls `taken`, which gets
 * the one reference and may use `state` afresh. On failure the call is ended instead. */
void snapshot_take(struct call *call, enum snapshot_purpose purpose,
                   void (*taken)(struct call *call, struct snapshot *snapshot));

/* Its steps, for a session that has no call: `measure`, a check of the size, a blob for it, `save`,
 * the seal and the snapshot, which takes over the blob. The two that return false have condemned
 * the session. */
Mcufarm__Worker__Command snapshot_command(enum snapshot_purpose purpose,
                                          Mcufarm__Worker__Command__KindCase kind);
bool snapshot_check_size(struct session *session, uint64_t size);
struct blob *snapshot_reserve(const struct session *session, enum snapshot_purpose purpose,
                              uint64_t size, struct failure *failure);
bool snapshot_seal(struct session *session, const struct blob *blob);
struct snapshot *snapshot_of_session(const struct session *session, struct blob *blob,
                                     struct failure *failure);

struct snapshot *snapshot_hold(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);

/* For when a record that uses its blobs has been committed. */
void snapshot_note_stored(struct snapshot *snapshot);

/* Its own, then its images'. */
struct blob_list snapshot_blobs(const struct snapshot *snapshot);

/* Lists one that has an id. The caller keeps its own reference, and minds `snapshot_count`. */
bool snapshot_list(struct snapshot *snapshot, struct failure *failure);
/* In memory only. The list's reference becomes the caller's. */
struct snapshot *snapshot_unlist(struct snapshot *snapshot);

/* Finds only those that the call may see. */
bool snapshot_is_visible(const struct snapshot *snapshot, const struct call *call);
struct snapshot *snapshot_find(const struct call *call, const char *id, struct failure *failure);

void snapshot_describe(struct snapshot *snapshot, struct snapshot_view *view);
