/* Snapshots. The broker keeps their bytes without looking into them. */
#pragma once

#include "broker/server/image.h"
#include "broker/server/status.h"

struct call;

struct snapshot {
    struct record record;
    unsigned references;
    struct blob blob;
    const Mcufarm__V1__Board *board;
    struct image_set images;
    struct status status;
    char session_id[ID_BYTES];
};

/* Takes a snapshot of the call's session, using the call's `state`. Then calls `taken`, which gets
 * the one reference and may use `state` afresh. On failure the call is ended instead. */
void snapshot_take(struct call *call, void (*taken)(struct call *call, struct snapshot *snapshot));

struct snapshot *snapshot_hold(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);

/* Gives it an id and lists it. The caller keeps its own reference. */
bool snapshot_publish(struct tenant *tenant, struct snapshot *snapshot, struct failure *failure);

struct snapshot *snapshot_find(struct tenant *tenant, const char *id, struct failure *failure);
void snapshot_delete(struct tenant *tenant, struct snapshot *snapshot);
