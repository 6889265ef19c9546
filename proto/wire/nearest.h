/* Finding the names that someone may have meant by a word that names nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Offer each valid name to nearest_consider, then read `name`. Zero all but `word` to start. */
struct nearest {
    const char *word;
    const char *name; /* the best so far; NULL while none is near enough to suggest */
    unsigned distance;
};

void nearest_consider(struct nearest *nearest, const char *name);
