/* What those who make or judge a RunResult must agree on. */
#pragma once

#include "proto/mcufarm.pb-c.h"

#include <stdbool.h>

/* Whether it has an `until` of any kind. */
bool results_awaits_match(const Mcufarm__V1__RunRequest *request);

/* Whether a run that stopped so has failed. One with an error finding has, however it stopped. */
bool results_is_bad_stop(const Mcufarm__V1__RunRequest *request, const char *reason,
                         int32_t exit_code);

/* Returns false if there is no memory. Otherwise `result->console` is the caller's to free, and the
 * result may point to `bytes`. */
bool results_set_console(Mcufarm__V1__RunResult *result, uint8_t *bytes, size_t size,
                         uint64_t dropped_bytes);

/* Sets those that are not 0. */
void results_set_counts(Mcufarm__V1__RunResult *result, uint64_t findings_dropped,
                        uint64_t queued_input_bytes, uint32_t pending_stimuli);
