/* What a request would put into a machine: images, where they go, and parts with their contents. */
#pragma once

#include "broker/server/holdings/image.h"
#include "proto/worker.pb-c.h"

/* It holds references to the images. The parts are the request's. */
struct load {
    struct image_set images;
    Mcufarm__Worker__Placement placements[WIRE_SESSION_MAX_IMAGES];
    Mcufarm__V1__PartSpec **parts;
    size_t part_count;
    struct image_set contents; /* of the parts that have a `contents_image`, in their order */
};

/* Each name is an image's id, or "ID@ADDRESS". */
struct load *load_create(const struct call *call, char *const *names, size_t count,
                         struct failure *failure);
bool load_add_parts(struct load *load, const struct call *call, Mcufarm__V1__PartSpec **parts,
                    size_t count, struct failure *failure);

/* Takes NULL too. */
void load_free(struct load *load);

struct blob_list load_blobs(const struct load *load);

/* Fills in a command's list, and returns its length. */
size_t load_placements(struct load *load,
                       Mcufarm__Worker__Placement *list[WIRE_SESSION_MAX_IMAGES]);

/* The command that programs a load. It points into itself and into the load. */
struct reflash_order {
    Mcufarm__Worker__Command command;
    struct wire_fds fds;
    Mcufarm__Worker__Reflash reflash;
    Mcufarm__Worker__Placement *placements[WIRE_SESSION_MAX_IMAGES];
};

void load_order_reflash(struct load *load, bool erase_all, struct reflash_order *order);
