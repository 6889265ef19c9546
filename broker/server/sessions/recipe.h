/* From what a request says of a machine to the recipe for one. */
#pragma once

#include "broker/server/sessions/session.h"

/* Of the request, it reads the board, images, parts, seed, leniency, snapshot and engine. Whatever
 * the outcome, the recipe is the caller's to release. */
bool recipe_plan(const struct call *call, const Mcufarm__V1__CreateSessionRequest *request,
                 struct recipe *recipe, struct failure *failure);

/* Takes over the reference. */
struct recipe recipe_from_snapshot(struct snapshot *snapshot);

/* What has to be in memory before a session is made. */
struct blob_list recipe_blobs(const struct recipe *recipe);

/* Releases its snapshot and labels, and frees its load. */
void recipe_release(const struct recipe *recipe);
