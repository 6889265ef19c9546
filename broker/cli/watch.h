/* Looking for a text in a stream that comes in pieces. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set `text`, which is NULL to look for nothing and else not empty, and leave the rest 0. */
struct watch {
    const char *text;
    size_t matched; /* the stream ends with this many bytes of the text's start */
    bool seen;
};

void watch_feed(struct watch *watch, const uint8_t *bytes, size_t size);
