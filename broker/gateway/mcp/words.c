/* The small helpers that tools.h declares. */
#include "broker/gateway/mcp/tools.h"

#include "proto/wire/digits.h"
#include "proto/wire/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool mcp_problem(struct mcp_problem *problem, const char *format, ...)
{
    char text[sizeof(problem->text)]; /* the old text may be one of the arguments */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    utf8_mend(text);
    snprintf(problem->text, sizeof(problem->text), "%s", text);
    return false;
}

bool mcp_words_have(const char *words, const char *word)
{
    while (words != NULL && *words != '\0') {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0) {
            return true;
        }
        words += length + (words[length] == ' ');
    }
    return false;
}

uint64_t mcp_number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    uint64_t number = (uint64_t)json_number_value(value);
    if (json_is_string(value) && !digits_to_number(json_string_value(value), &number)) {
        return 0;
    }
    return number;
}

json_t *mcp_list_of(json_t *value)
{
    return json_is_array(value) ? json_incref(value) : json_pack("[O*]", value);
}
