/* The tools `attempts` and `fuzz`: their start, their progress, and their results. */
#pragma once

#include "broker/gateway/mcp/tools.h"
#include "proto/mcufarm.pb-c.h"

/* many.c. These two are a step's `prepare`. A session's state goes into a snapshot of the job's. */
bool mcp_prepare_attempts(struct mcp_job *job, json_t *request);
bool mcp_prepare_fuzz(struct mcp_job *job, json_t *request);

/* Puts an event into the words of the next progress notification. */
void mcp_note_progress(struct mcp_job *job, const Mcufarm__V1__Event *event);

/* Returns the request that deletes the job's snapshot, once; NULL if it has none. */
json_t *mcp_take_snapshot_deletion(struct mcp_job *job);

/* many_results.c */
bool mcp_finish_attempts(const struct mcp_outcome *outcome);
bool mcp_finish_fuzz(const struct mcp_outcome *outcome);
