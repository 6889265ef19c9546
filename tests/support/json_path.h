/* Values in JSON, by their paths. */
#pragma once

#include "tests/support/test.h"

#include <jansson.h>

/* By a path such as "stop.backtrace.0.line". Only the first may find nothing. */
json_t *json_at(json_t *json, const char *path);
const char *text_at(json_t *json, const char *path);
uint64_t number_at(json_t *json, const char *path);
bool flag_at(json_t *json, const char *path);
size_t count_at(json_t *json, const char *path);

#define assert_text_at(json, path, text) assert_string_equal(text_at(json, path), text)
