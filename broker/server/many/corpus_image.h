/* A corpus on its way from and to one of the tenant's images. */
#pragma once

#include "broker/server/many/corpus.h"

struct call;
struct image;

/* It starts as zeros. */
struct corpus_saving {
    struct call *call;
    struct image *image;
    unsigned deletions; /* the image's, when it was given to the store */
    void (*done)(struct call *call, const char *id, const struct failure *failure);
};

/* Adds the inputs of an image whose blob is in memory. */
bool corpus_image_load(struct corpus *corpus, const struct image *image, struct failure *failure);

/* Stores the inputs as an image that lasts until it is deleted. `done` is called once, perhaps at
 * once, with either the id or the failure, unless the call ends first. */
void corpus_image_save(struct corpus_saving *saving, struct call *call,
                       const ProtobufCBinaryData *inputs, size_t count,
                       void (*done)(struct call *call, const char *id,
                                    const struct failure *failure));

/* As the call is released. */
void corpus_image_release(struct corpus_saving *saving);
