/* Durations, numbers and sizes, to and from the text that people use. */
#pragma once

#include "broker/cli/cli.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* Reads "137us" or "1.5s" exactly. Returns NULL, or what is wrong with the text. */
const char *duration_parse(const char *text, uint64_t *ns);

/* Returned by value, so that several can be arguments of one printf. */
struct short_text {
    char text[32];
};

/* The exact duration, as duration_parse reads it: "4.25us". */
struct short_text duration_text(uint64_t ns);

/* "256 KiB"; bytes unless a larger unit is exact. */
struct short_text size_text(uint64_t bytes);

/* Reads a decimal or 0x-prefixed number from `min` to `max`, or reports that `what` is none. */
bool number_parse(struct cli *cli, const char *what, const char *text, uint64_t min, uint64_t max,
                  uint64_t *value);

/* The same for an option's value. Leaves `value` alone if the option was not given. */
bool number_option(struct cli *cli, enum option option, uint64_t min, uint64_t max,
                   uint64_t *value);
