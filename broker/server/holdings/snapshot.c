#include "broker/server/holdings/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "broker/server/broker.h"
#include "broker/server/call.h"
#include "broker/server/sessions/session.h"
#include "broker/server/tenant.h"
#include "proto/wire/fields.h"
#include "proto/wire/worker_link.h"

struct taking {
    enum snapshot_purpose purpose;
    struct blob *blob;
    void (*taken)(struct call *call, struct snapshot *snapshot);
};

struct snapshot *snapshot_create(struct blob *blob, const Mcufarm__V1__Board *board,
                                 const struct image_set *images, struct failure *failure)
{
    struct snapshot *snapshot = malloc(sizeof(*snapshot));
    if (snapshot == NULL) {
        fail_with_errno(failure, "keep the snapshot");
        blob_release(blob);
        return NULL;
    }
    *snapshot = (struct snapshot){
        .tenant = blob->tenant,
        .references = 1,
        .blob = blob,
        .board = board,
        .stored = blob->on_disk,
        .created_unix_ms = now_unix_ms(),
    };
    image_set_assign(&snapshot->images, images);
    if (!snapshot->stored) {
        image_set_pin(images);
    }
    return snapshot;
}

struct snapshot *snapshot_hold(struct snapshot *snapshot)
{
    snapshot->references++;
    return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
    if (snapshot == NULL || --snapshot->references > 0) {
        return;
    }
    if (!snapshot->stored) {
        image_set_unpin(&snapshot->images);
    }
    for (unsigned i = 0; i < snapshot->images.count; i++) {
        if (snapshot->newly_listed & 1U << i) {
            image_undo_listing(snapshot->images.list[i]);
        }
    }
    blob_release(snapshot->blob);
    image_set_clear(&snapshot->images);
    free(snapshot);
}

void snapshot_note_stored(struct snapshot *snapshot)
{
    if (!snapshot->stored && snapshot->blob->on_disk) {
        snapshot->stored = true;
        image_set_unpin(&snapshot->images);
    }
}

struct blob_list snapshot_blobs(const struct snapshot *snapshot)
{
    struct blob_list blobs = {{snapshot->blob}, 1};
    image_set_add_blobs(&snapshot->images, &blobs);
    return blobs;
}

/* A pause frees more memory than it takes, and replaces the session's last one. When the server
 * stops, no limit is worth a session. */
static bool admits_pause(const struct session *session, uint64_t size, struct failure *failure)
{
    uint64_t replaced = session->last_pause != NULL ? session->last_pause->blob->key.size : 0;
    return session->tenant->broker->stopping || size <= replaced ||
           quota_admits_stored(session->tenant, size - replaced, failure);
}

static bool admits(const struct session *session, enum snapshot_purpose purpose, uint64_t size,
                   struct failure *failure)
{
    if (purpose == SNAPSHOT_TO_PAUSE) {
        return admits_pause(session, size, failure);
    }
    return quota_admits_memory(session->tenant, size, failure) &&
           (purpose != SNAPSHOT_TO_LIST || quota_admits_stored(session->tenant, size, failure));
}

Mcufarm__Worker__Command snapshot_command(enum snapshot_purpose purpose,
                                          Mcufarm__Worker__Command__KindCase kind)
{
    static Mcufarm__V1__Done nothing = MCUFARM__V1__DONE__INIT;
    Mcufarm__Worker__Command command = MCUFARM__WORKER__COMMAND__INIT;
    command.want_state_hash = kind == MCUFARM__WORKER__COMMAND__KIND_SAVE;
    command.whole_session = purpose == SNAPSHOT_TO_PAUSE || purpose == SNAPSHOT_TO_CLONE;
    message_set_member(&command.base, kind, &nothing.base);
    return command;
}

bool snapshot_check_size(struct session *session, uint64_t size)
{
    if (size == 0 || size > WORKER_SNAPSHOT_MAX_BYTES) {
        session_condemn(session, "asked for a snapshot of an impossible size");
        return false;
    }
    return true;
}

struct blob *snapshot_reserve(const struct session *session, enum snapshot_purpose purpose,
                              uint64_t size, struct failure *failure)
{
    struct blob *blob = admits(session, purpose, size, failure)
                            ? blob_create(session->tenant, size, failure)
                            : NULL;
    if (blob != NULL && (purpose == SNAPSHOT_TO_LIST || purpose == SNAPSHOT_TO_PAUSE)) {
        blob_count_as_stored(blob);
    }
    return blob;
}

bool snapshot_seal(struct session *session, const struct blob *blob)
{
    if (!blob_seal(blob)) {
        session_condemn(session, "kept a way to change a snapshot");
        return false;
    }
    return true;
}

struct snapshot *snapshot_of_session(const struct session *session, struct blob *blob,
                                     struct failure *failure)
{
    struct snapshot *snapshot = snapshot_create(blob, session->board, &session->images, failure);
    if (snapshot != NULL) {
        snapshot->status = session->status;
        memcpy(snapshot->session_id, session->record.id, sizeof(snapshot->session_id));
    }
    return snapshot;
}

static void release_taking(void *state)
{
    struct taking *taking = state;
    blob_release(taking->blob);
    free(taking);
}

static void on_saved(struct call *call, Mcufarm__Worker__Reply *reply)
{
    (void)reply;
    struct taking taking = *(struct taking *)call->state;
    if (!snapshot_seal(call->session, taking.blob)) {
        return;
    }
    free(call->state);
    call->state = NULL;
    call->release = NULL;

    struct failure failure;
    struct snapshot *snapshot = snapshot_of_session(call->session, taking.blob, &failure);
    if (snapshot == NULL) {
        call_fail(call, &failure);
        return;
    }
    taking.taken(call, snapshot);
}

static void on_measured(struct call *call, Mcufarm__Worker__Reply *reply)
{
    struct taking *taking = call->state;
    if (!snapshot_check_size(call->session, reply->snapshot_bytes)) {
        return;
    }
    struct failure failure;
    taking->blob =
        snapshot_reserve(call->session, taking->purpose, reply->snapshot_bytes, &failure);
    if (taking->blob == NULL) {
        call_fail(call, &failure);
        return;
    }
    Mcufarm__Worker__Command command =
        snapshot_command(taking->purpose, MCUFARM__WORKER__COMMAND__KIND_SAVE);
    session_command(call, &command, &(struct wire_fds){{taking->blob->fd}, 1}, on_saved);
}

void snapshot_take(struct call *call, enum snapshot_purpose purpose,
                   void (*taken)(struct call *call, struct snapshot *snapshot))
{
    struct taking *taking = malloc(sizeof(*taking));
    if (taking == NULL) {
        call_fail_no_memory(call);
        return;
    }
    *taking = (struct taking){.purpose = purpose, .taken = taken};
    call->state = taking;
    call->release = release_taking;
    Mcufarm__Worker__Command command =
        snapshot_command(purpose, MCUFARM__WORKER__COMMAND__KIND_MEASURE);
    session_command(call, &command, NULL, on_measured);
}

bool snapshot_list(struct snapshot *snapshot, struct failure *failure)
{
    if (!registry_add(&snapshot->tenant->snapshots, &snapshot->record, failure)) {
        return false;
    }
    snapshot->newly_listed = 0;
    snapshot_hold(snapshot);
    return true;
}

struct snapshot *snapshot_unlist(struct snapshot *snapshot)
{
    registry_remove(&snapshot->tenant->snapshots, &snapshot->record);
    return snapshot;
}

bool snapshot_is_visible(const struct snapshot *snapshot, const struct call *call)
{
    return call_may_see_session(call, snapshot->session_id);
}

struct snapshot *snapshot_find(const struct call *call, const char *id, struct failure *failure)
{
    struct snapshot *snapshot = registry_find(&call->tenant->snapshots, id);
    if (snapshot == NULL || !snapshot_is_visible(snapshot, call)) {
        fail_as(failure, WIRE_ERROR_NOT_FOUND,
                "there is no snapshot '%.100s'; list_snapshots shows those that exist", id);
        return NULL;
    }
    return snapshot;
}

void snapshot_describe(struct snapshot *snapshot, struct snapshot_view *view)
{
    Mcufarm__V1__Snapshot *message = &view->message;
    mcufarm__v1__snapshot__init(message);
    message->id = snapshot->record.id;
    message->session = snapshot->session_id;
    message->board = snapshot->board->name;
    message->images = view->image_ids;
    message->n_images = image_set_ids(&snapshot->images, view->image_ids);
    message->time_ns = snapshot->status.time_ns;
    message->instructions = snapshot->status.instructions;
    message->state_hash = snapshot->status.state_hash;
    message->size_bytes = snapshot->blob->key.size;
    message->temporary = snapshot->temporary;
    message->created_unix_ms = snapshot->created_unix_ms;
}
