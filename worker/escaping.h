/* Bytes as text that people can read. */
#pragma once

#include "worker/pool.h"

/* With C's escapes, and without quotes around it. */
char *escaping_format(struct pool *pool, const uint8_t *bytes, size_t size);
