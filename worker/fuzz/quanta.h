/* The fuzzer's two commands. Each handler waits for its further quanta itself, and returns when
 * another kind of command comes. */
#pragma once

#include "worker/verbs/verbs.h"

/* searching.c */
void searching_serve(struct session *session, const Mcufarm__Worker__SearchQuantum *quantum);

/* trying.c. What it has learnt of the firmware lasts for as long as only tries come. */
void trying_serve(struct session *session, const Mcufarm__Worker__TryQuantum *quantum);
