/* The server's figures, in Prometheus's text format. */
#pragma once

#include "broker/server/base.h"

struct broker;
struct call;

bool metrics_start(struct broker *broker, struct failure *failure);
/* It also takes a broker that metrics_start never saw. */
void metrics_stop(struct broker *broker);

/* For the end of each call that a client made. `failure` is NULL if it succeeded. */
void metrics_count_call(const struct call *call, const struct failure *failure);

/* `event` is one of the audit log's, and a literal. */
void metrics_count_event(struct broker *broker, const char *event);

void metrics_count_attempts(struct broker *broker, uint64_t count, uint64_t failures);

/* Returns new text, or NULL if there is no memory. */
char *metrics_render(struct broker *broker);
