/* Values in JSON, by their paths. */
#include "tests/support/json_path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

json_t *json_at(json_t *json, const char *path)
{
    while (json != NULL && *path != '\0') {
        size_t length = strcspn(path, ".");
        char key[64];
        snprintf(key, sizeof(key), "%.*s", (int)length, path);
        json = json_is_array(json) ? json_array_get(json, strtoul(key, NULL, 10))
                                   : json_object_get(json, key);
        path += length + (path[length] == '.');
    }
    return json;
}

static json_t *present_at(json_t *json, const char *path)
{
    json_t *value = json_at(json, path);
    if (value == NULL) {
        test_fail("no %s in %.600s", path, json_dumps(json, 0));
    }
    return value;
}

const char *text_at(json_t *json, const char *path)
{
    const char *text = json_string_value(present_at(json, path));
    assert_non_null(text);
    return text;
}

uint64_t number_at(json_t *json, const char *path)
{
    json_t *value = present_at(json, path);
    return json_is_integer(value) ? (uint64_t)json_integer_value(value)
                                  : strtoull(text_at(json, path), NULL, 10);
}

bool flag_at(json_t *json, const char *path)
{
    json_t *value = present_at(json, path);
    assert_true(json_is_boolean(value));
    return json_is_true(value);
}

size_t count_at(json_t *json, const char *path)
{
    json_t *value = present_at(json, path);
    return json_is_array(value) ? json_array_size(value) : json_object_size(value);
}
