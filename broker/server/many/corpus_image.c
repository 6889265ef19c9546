#include "broker/server/many/corpus_image.h"

#include <nettle/sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "broker/server/call.h"
#include "broker/server/holdings/image.h"
#include "broker/server/holdings/saving.h"
#include "broker/server/tenant.h"

#define IMAGE_NAME "corpus"

bool corpus_image_load(struct corpus *corpus, const struct image *image, struct failure *failure)
{
    size_t size = image->blob->key.size;
    uint8_t *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, image->blob->fd, 0);
    if (file == MAP_FAILED) {
        return fail_with_errno(failure, "read the corpus");
    }
    struct corpus_reader reader;
    const char *problem = corpus_file_open(&reader, file, size);
    for (ProtobufCBinaryData input; problem == NULL && corpus_file_next(&reader, &input);) {
        corpus_add(corpus, input, CORPUS_FROM_CLIENT);
    }
    munmap(file, size);
    return problem == NULL ||
           fail_as(failure, WIRE_ERROR_BAD_IMAGE, "the image %s %s", image->record.id, problem);
}

static struct blob *write_blob(struct tenant *tenant, const ProtobufCBinaryData *inputs,
                               size_t count, struct failure *failure)
{
    size_t size = corpus_file_size(inputs, count);
    if (!quota_admits_memory(tenant, size, failure)) {
        return NULL;
    }
    uint8_t *file = malloc(size);
    if (file == NULL) {
        fail_with_errno(failure, "write the corpus");
        return NULL;
    }
    corpus_file_write(inputs, count, file);
    struct blob *blob = blob_create(tenant, size, failure);
    if (blob != NULL && blob_write(blob, 0, file, size, failure)) {
        struct sha256_ctx hash;
        sha256_init(&hash);
        sha256_update(&hash, size, file);
        sha256_digest(&hash, DIGEST_BYTES, blob->key.digest);
    } else {
        blob_release(blob);
        blob = NULL;
    }
    free(file);
    return blob;
}

static void on_stored(void *context, const struct failure *failure)
{
    struct corpus_saving *saving = context;
    if (failure == NULL && saving->image->deletions == saving->deletions) {
        image_keep(saving->image);
    }
    saving->done(saving->call, failure == NULL ? saving->image->record.id : NULL, failure);
}

void corpus_image_save(struct corpus_saving *saving, struct call *call,
                       const ProtobufCBinaryData *inputs, size_t count,
                       void (*done)(struct call *call, const char *id,
                                    const struct failure *failure))
{
    struct failure failure;
    struct blob *blob = write_blob(call->tenant, inputs, count, &failure);
    struct image *image = blob != NULL ? image_adopt(blob, &failure) : NULL;
    if (image == NULL) {
        done(call, NULL, &failure);
        return;
    }
    *saving = (struct corpus_saving){call, image, image->deletions, done};
    image->pending_keeps++;
    if ((!image->listed && !quota_admits_image(call->tenant, &failure)) ||
        !image_list(image, &failure)) {
        done(call, NULL, &failure);
        return;
    }
    if (image->name[0] == '\0') {
        snprintf(image->name, sizeof(image->name), IMAGE_NAME);
    }
    struct draft draft = {.tenant = call->tenant};
    saving_put_image(&draft, image);
    commit_start(&call->commit, &draft, SURVIVES_POWER_LOSS, on_stored, saving);
}

void corpus_image_release(struct corpus_saving *saving)
{
    if (saving->image != NULL) {
        saving->image->pending_keeps--;
        image_release(saving->image);
    }
}
