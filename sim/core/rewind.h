/* Going back to a marked state again and again, at the cost of what has changed since. Unlike a
 * restore it keeps the translations, unless code was overwritten. */
#pragma once

#include "sim/core/base.h"

struct machine;
struct rewind_mark;

/* Marks the present state, between runs. A machine has at most one mark, which is to be dropped
 * before a restore, a change of parts and the machine's end. */
struct rewind_mark *rewind_mark(struct machine *m, struct sim_error *error);
void rewind_drop(struct machine *m, struct rewind_mark *mark);

/* Abandons any run. From here on the machine behaves, and is judged, exactly as it would have been
 * from the mark. Coverage of lines and edges is kept. */
void rewind_to_mark(struct machine *m, struct rewind_mark *mark);
