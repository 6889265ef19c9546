/* The verbs about images. The broker stores the bytes, and leaves parsing them to workers. */
#include <event2/event.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "broker/server/broker.h"
#include "broker/server/connection.h"
#include "broker/server/image.h"
#include "broker/server/tenant.h"
#include "broker/server/verbs/verbs.h"
#include "proto/wire/utf8.h"

enum {
    /* Hashed and copied in one turn of the event loop. */
    SLICE_BYTES = 256 * 1024
};

struct upload {
    struct image *image;
    struct sha256_ctx hash;
    size_t done_bytes;
    struct event *next_turn;
};

static void describe_image(struct image *image, Mcufarm__V1__Image *message)
{
    mcufarm__v1__image__init(message);
    message->id = image->record.id;
    message->name = image->name;
    message->size_bytes = image->blob.size;
}

static void release_upload(void *state)
{
    struct upload *upload = state;
    if (upload->image != NULL) {
        image_release(upload->image);
    }
    release_event(&upload->next_turn);
    free(upload);
}

static bool make_last(struct call *call, struct image *image, struct failure *failure)
{
    if (!call->request->put_image->temporary) {
        image_keep(image);
        return true;
    }
    return call->connection == NULL || image_hold_for(image, call->connection, failure);
}

static void finish_upload(struct call *call)
{
    struct upload *upload = call->state;
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(&upload->hash, sizeof(digest), digest);
    record_set_id(&upload->image->record, "sha256:", digest, sizeof(digest));
    struct failure failure;
    struct image *image = image_publish(call->tenant, upload->image, &failure);
    if (image == NULL || !make_last(call, image, &failure)) {
        call_fail(call, &failure);
        return;
    }
    const char *name = call->request->put_image->name;
    if (name[0] != '\0') {
        snprintf(image->name, sizeof(image->name), "%s", name);
        utf8_mend(image->name);
    }
    Mcufarm__V1__Image reply;
    describe_image(image, &reply);
    call_reply(call, &reply.base);
}

static void store_slice(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct call *call = context;
    struct upload *upload = call->state;
    const ProtobufCBinaryData *data = &call->request->put_image->data;
    const uint8_t *slice = data->data + upload->done_bytes;
    size_t left = data->len - upload->done_bytes;
    size_t size = left < SLICE_BYTES ? left : SLICE_BYTES;
    struct failure failure;
    if (!blob_write(&upload->image->blob, upload->done_bytes, slice, size, &failure)) {
        call_fail(call, &failure);
        return;
    }
    sha256_update(&upload->hash, size, slice);
    upload->done_bytes += size;
    if (size == left) {
        finish_upload(call);
    } else {
        event_add(upload->next_turn, &(struct timeval){0, 0});
    }
}

static bool check_upload(const Mcufarm__V1__PutImageRequest *request, struct failure *failure)
{
    if (request->data.len == 0) {
        return fail_as(failure, WIRE_ERROR_BAD_IMAGE, "the image is empty; send a firmware file");
    }
    if (request->data.len > WIRE_IMAGE_MAX_BYTES) {
        return fail_as(
            failure, WIRE_ERROR_LIMIT,
            "an image of %zu bytes is over the limit of %d MiB; strip its debug information",
            request->data.len, WIRE_IMAGE_MAX_BYTES / WIRE_MIB);
    }
    if (strlen(request->name) > IMAGE_NAME_MAX_BYTES) {
        return fail_as(failure, WIRE_ERROR_LIMIT, "an image's name may have %d bytes at most",
                       IMAGE_NAME_MAX_BYTES);
    }
    return true;
}

static void put_image(struct call *call)
{
    const Mcufarm__V1__PutImageRequest *request = call->request->put_image;
    struct upload *upload = calloc(1, sizeof(*upload));
    if (upload == NULL) {
        call_fail_no_memory(call);
        return;
    }
    call->state = upload;
    call->release = release_upload;
    upload->next_turn = evtimer_new(call->tenant->broker->events, store_slice, call);
    if (upload->next_turn == NULL) {
        call_fail_no_memory(call);
        return;
    }
    struct failure failure;
    if (check_upload(request, &failure)) {
        upload->image = image_create(call->tenant, request->data.len, &failure);
    }
    if (upload->image == NULL) {
        call_fail(call, &failure);
        return;
    }
    /* A client can work out the id, so its next request may already name the image. */
    call->connection->barrier = call;
    sha256_init(&upload->hash);
    store_slice(-1, 0, call);
}

const struct verb verb_put_image = {
    .number = MCUFARM__V1__REQUEST__VERB_PUT_IMAGE,
    .handle = put_image,
    .takes_large_request = true,
};

static void list_images(struct call *call)
{
    const struct registry *images = &call->tenant->images;
    Mcufarm__V1__ListImagesReply reply = MCUFARM__V1__LIST_IMAGES_REPLY__INIT;
    reply.images = list_create(images->count, sizeof(Mcufarm__V1__Image));
    if (reply.images == NULL) {
        call_fail_no_memory(call);
        return;
    }
    for (struct image *image = registry_first(images); image != NULL;
         image = registry_next(&image->record)) {
        describe_image(image, reply.images[reply.n_images++]);
    }
    call_reply(call, &reply.base);
    free(reply.images);
}

const struct verb verb_list_images = {
    .number = MCUFARM__V1__REQUEST__VERB_LIST_IMAGES,
    .handle = list_images,
};

static void delete_image(struct call *call)
{
    struct failure failure;
    struct image *image = image_find(call->tenant, call->request->delete_image->image, &failure);
    if (image == NULL) {
        call_fail(call, &failure);
        return;
    }
    image_delete(image);
    call_reply_done(call);
}

const struct verb verb_delete_image = {
    .number = MCUFARM__V1__REQUEST__VERB_DELETE_IMAGE,
    .handle = delete_image,
};
