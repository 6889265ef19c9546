/* What a batch tells the broker of the attempts that it has run. Only the first attempt with an
 * outcome pays for its explanation. */
#pragma once

#include "worker/attempts/transcript.h"
#include "worker/attempts/variant.h"
#include "worker/verbs/verbs.h"

struct report;

/* Fails for a wrong `stream` or `stop_at`. */
struct report *report_create(const Mcufarm__V1__AttemptsRequest *request, struct sim_error *error);

/* Those that were told of attempts from `first` on are told again when they next come. */
void report_forget_outcomes(struct report *report, uint64_t first);

/* For the attempt whose run has just stopped. Returns whether it is one that `stop_at` asks for. */
bool report_add(struct report *report, struct session *session, uint64_t index,
                const struct variant *variant, struct transcript *console);

bool report_is_empty(const struct report *report);
/* Whether it must be sent before another attempt is added. */
bool report_is_full(const struct report *report);

/* Sends what was added, and empties the report. */
void report_send(struct report *report, struct session *session, bool finished,
                 Mcufarm__Worker__Effort *effort);
