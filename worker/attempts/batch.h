/* A worker's share of an `attempts` request: it runs attempt after attempt from one state. */
#pragma once

#include "worker/verbs/verbs.h"

/* Takes `begin` and `share` out of the quantum. */
void batch_quantum(struct session *session, Mcufarm__Worker__BatchQuantum *quantum);
