/* The benchmark's output: tables in Markdown, the figures that have targets, and their chart. */
#pragma once

#include <stddef.h>

/* Each is one cell of a row. NAN is shown as "-". */
void report_heading(const char *const *titles);
void report_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* With three digits or more, in groups of three. */
void report_number(double value);
void report_count(double count);
void report_percent(double share);
void report_end_row(void);

enum {
    REPORT_NUMBER_BYTES = 48
};
const char *report_format(double value, char text[REPORT_NUMBER_BYTES]);

/* These note a figure for the table of targets. One that is NAN was not measured. */
void report_at_least(const char *name, double value, double bound);
void report_at_most(const char *name, double value, double bound);
void report_print_targets(void);

/* Notes a bar of the chart: how many times as fast as QEMU, and how many are wanted. */
void chart_add(const char *name, double times, double target);
void chart_write(const char *path);
