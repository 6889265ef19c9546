#include "broker/server/sessions/load.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/wire/digits.h"

enum {
    NAME_BYTES = 128 /* more than any id has */
};

static_assert(WIRE_SESSION_MAX_CONTENTS <= WIRE_SESSION_MAX_IMAGES, "an image set holds them");
static_assert((int)WIRE_SESSION_MAX_CONTENTS + WIRE_SESSION_MAX_IMAGES <= WIRE_MAX_FDS,
              "one command carries them all");

static bool add_by_id(struct image_set *set, const struct call *call, const char *id,
                      struct failure *failure)
{
    struct image *image = image_find(call, id, failure);
    if (image != NULL) {
        image_set_add(set, image);
    }
    return image != NULL;
}

static bool add_image(struct load *load, const struct call *call, const char *name,
                      struct failure *failure)
{
    Mcufarm__Worker__Placement *placement = &load->placements[load->images.count];
    mcufarm__worker__placement__init(placement);
    const char *at = strchrnul(name, '@');
    if (*at == '@') {
        uint64_t address;
        if (!digits_to_number(at + 1, &address) || address > UINT32_MAX) {
            return fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT,
                           "'%.32s' is no address for an image: give one of 32 bits, as in "
                           "ID@0x08004000",
                           at + 1);
        }
        placement->has_address = true;
        placement->address = (uint32_t)address;
    }
    char id[NAME_BYTES];
    snprintf(id, sizeof(id), "%.*s", (int)(at - name), name);
    return add_by_id(&load->images, call, id, failure);
}

struct load *load_create(const struct call *call, char *const *names, size_t count,
                         struct failure *failure)
{
    if (count == 0) {
        fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT, "give at least one image");
        return NULL;
    }
    if (count > WIRE_SESSION_MAX_IMAGES) {
        fail_as(failure, WIRE_ERROR_LIMIT, "a session may have %d images, not %zu",
                WIRE_SESSION_MAX_IMAGES, count);
        return NULL;
    }
    struct load *load = calloc(1, sizeof(*load));
    if (load == NULL) {
        fail_with_errno(failure, "list the images");
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (!add_image(load, call, names[i], failure)) {
            load_free(load);
            return NULL;
        }
    }
    return load;
}

bool load_add_parts(struct load *load, const struct call *call, Mcufarm__V1__PartSpec **parts,
                    size_t count, struct failure *failure)
{
    load->parts = parts;
    load->part_count = count;
    for (size_t i = 0; i < count; i++) {
        if (parts[i]->initial_memory_case !=
            MCUFARM__V1__PART_SPEC__INITIAL_MEMORY_CONTENTS_IMAGE) {
            continue;
        }
        if (load->contents.count == WIRE_SESSION_MAX_CONTENTS) {
            return fail_as(failure, WIRE_ERROR_LIMIT,
                           "%d parts may have their contents from a file; write the others' "
                           "memory with a stimulus",
                           WIRE_SESSION_MAX_CONTENTS);
        }
        if (!add_by_id(&load->contents, call, parts[i]->contents_image, failure)) {
            return false;
        }
    }
    return true;
}

void load_free(struct load *load)
{
    if (load != NULL) {
        image_set_clear(&load->images);
        image_set_clear(&load->contents);
        free(load);
    }
}

struct blob_list load_blobs(const struct load *load)
{
    struct blob_list blobs = {.count = 0};
    image_set_add_blobs(&load->images, &blobs);
    image_set_add_blobs(&load->contents, &blobs);
    return blobs;
}

size_t load_placements(struct load *load, Mcufarm__Worker__Placement *list[WIRE_SESSION_MAX_IMAGES])
{
    for (unsigned i = 0; i < load->images.count; i++) {
        list[i] = &load->placements[i];
    }
    return load->images.count;
}

void load_order_reflash(struct load *load, bool erase_all, struct reflash_order *order)
{
    *order = (struct reflash_order){
        .command = MCUFARM__WORKER__COMMAND__INIT,
        .reflash = MCUFARM__WORKER__REFLASH__INIT,
    };
    order->reflash.placements = order->placements;
    order->reflash.n_placements = load_placements(load, order->placements);
    order->reflash.erase_all = erase_all;
    order->command.want_state_hash = true;
    order->command.kind_case = MCUFARM__WORKER__COMMAND__KIND_REFLASH;
    order->command.reflash = &order->reflash;
    image_set_add_fds(&load->images, &order->fds);
}
