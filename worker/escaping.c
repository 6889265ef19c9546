#include "worker/escaping.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    ESCAPE_BYTES = sizeof("\\xff") - 1
};

char *escaping_format(struct pool *pool, const uint8_t *bytes, size_t size)
{
    static const char specials[] = "\n\r\t\"\\";
    static const char letters[] = "nrt\"\\";
    char *text = pool_take(pool, size * ESCAPE_BYTES + 1, 1);
    char *end = text;
    for (size_t i = 0; i < size; i++) {
        const char *special = memchr(specials, bytes[i], sizeof(specials) - 1);
        if (special != NULL) {
            end += snprintf(end, ESCAPE_BYTES + 1, "\\%c", letters[special - specials]);
        } else {
            end += snprintf(end, ESCAPE_BYTES + 1, isprint(bytes[i]) ? "%c" : "\\x%02x", bytes[i]);
        }
    }
    return text;
}
