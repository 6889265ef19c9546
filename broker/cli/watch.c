/* Looking for a text in a stream, keeping nothing of the stream but how much of the text it ends
 * with. */
#include "broker/cli/watch.h"

#include <string.h>

/* The longest start of the text that the stream ends with once `byte` is added. */
static size_t advance(const char *text, size_t matched, uint8_t byte)
{
    for (size_t length = matched + 1; length > 0; length--) {
        if ((uint8_t)text[length - 1] == byte &&
            memcmp(text, text + matched + 1 - length, length - 1) == 0) {
            return length;
        }
    }
    return 0;
}

void watch_feed(struct watch *watch, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size && watch->text != NULL && !watch->seen; i++) {
        watch->matched = advance(watch->text, watch->matched, bytes[i]);
        watch->seen = watch->text[watch->matched] == '\0';
    }
}
