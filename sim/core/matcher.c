/* Finds a text in a stream. */
#include "sim/core/matcher.h"

#include <assert.h>
#include <string.h>

static uint16_t advance(const struct matcher *matcher, uint16_t matched, uint8_t byte)
{
    while (matched > 0 && matcher->text[matched] != byte) {
        matched = matcher->fallback[matched];
    }
    return matcher->text[matched] == byte ? matched + 1 : 0;
}

void matcher_init(struct matcher *matcher, const uint8_t *text, size_t size)
{
    assert(size <= CONSOLE_PATTERN_MAX);
    matcher->size = (uint16_t)size;
    matcher->matched = 0;
    if (size == 0) {
        return;
    }
    memcpy(matcher->text, text, size);
    matcher->fallback[1] = 0;
    for (size_t length = 2; length < size; length++) {
        matcher->fallback[length] =
            advance(matcher, matcher->fallback[length - 1], text[length - 1]);
    }
}

bool matcher_feed(struct matcher *matcher, const uint8_t *bytes, size_t size)
{
    if (matcher->size == 0) {
        return false;
    }
    for (size_t i = 0; i < size; i++) {
        matcher->matched = advance(matcher, matcher->matched, bytes[i]);
        if (matcher->matched == matcher->size) {
            matcher_init(matcher, NULL, 0);
            return true;
        }
    }
    return false;
}
