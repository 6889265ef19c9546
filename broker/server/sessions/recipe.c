#include "broker/server/sessions/recipe.h"

#include <string.h>

#include "broker/server/holdings/snapshot.h"
#include "broker/server/sessions/labels.h"
#include "broker/server/verbs/verbs.h"

struct recipe recipe_from_snapshot(struct snapshot *snapshot)
{
    return (struct recipe){
        .board = snapshot->board,
        .images = &snapshot->images,
        .snapshot = snapshot,
    };
}

static bool plan_from_snapshot(const struct call *call,
                               const Mcufarm__V1__CreateSessionRequest *request,
                               struct recipe *recipe, struct failure *failure)
{
    if (request->board[0] != '\0' || request->n_images > 0 || request->lenient ||
        request->n_parts > 0 ||
        request->has_seed_case != MCUFARM__V1__CREATE_SESSION_REQUEST__HAS_SEED__NOT_SET) {
        return fail_as(
            failure, WIRE_ERROR_INVALID_ARGUMENT,
            "a snapshot brings its own board, images, parts, seed and leniency; leave them out");
    }
    struct snapshot *snapshot = snapshot_find(call, request->snapshot, failure);
    if (snapshot == NULL) {
        return false;
    }
    *recipe = recipe_from_snapshot(snapshot_hold(snapshot));
    return true;
}

static bool plan_from_images(const struct call *call,
                             const Mcufarm__V1__CreateSessionRequest *request,
                             struct recipe *recipe, struct failure *failure)
{
    if (request->board[0] == '\0' || request->n_images == 0) {
        return fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT,
                       "give a board and at least one image, or a snapshot");
    }
    *recipe = (struct recipe){
        .board = catalogue_find(call->broker, request->board, failure),
        .seed = request->seed,
        .lenient = request->lenient,
    };
    if (recipe->board == NULL) {
        return false;
    }
    recipe->load = load_create(call, request->images, request->n_images, failure);
    if (recipe->load == NULL) {
        return false;
    }
    recipe->images = &recipe->load->images;
    return load_add_parts(recipe->load, call, request->parts, request->n_parts, failure);
}

static bool check_engine(const char *engine, struct failure *failure)
{
    return engine[0] == '\0' || strcmp(engine, "jit") == 0 || strcmp(engine, "interpreter") == 0 ||
           fail_as(failure, WIRE_ERROR_INVALID_ARGUMENT,
                   "unknown engine '%.64s': use 'jit' or 'interpreter'", engine);
}

bool recipe_plan(const struct call *call, const Mcufarm__V1__CreateSessionRequest *request,
                 struct recipe *recipe, struct failure *failure)
{
    *recipe = (struct recipe){.snapshot = NULL};
    bool planned = request->snapshot[0] != '\0' ? plan_from_snapshot(call, request, recipe, failure)
                                                : plan_from_images(call, request, recipe, failure);
    recipe->engine = request->engine;
    return planned && check_engine(request->engine, failure);
}

struct blob_list recipe_blobs(const struct recipe *recipe)
{
    return recipe->snapshot != NULL ? snapshot_blobs(recipe->snapshot) : load_blobs(recipe->load);
}

void recipe_release(const struct recipe *recipe)
{
    snapshot_release(recipe->snapshot);
    labels_release(recipe->labels);
    load_free(recipe->load);
}
