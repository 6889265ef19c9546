#include "tests/bench/report.h"

#include "tests/bench/bench.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_TARGETS = 32,
    NAME_BYTES = 96,
};

static struct target {
    char name[NAME_BYTES];
    double value;
    double bound;
    bool is_least;
} targets[MAX_TARGETS];
static size_t target_count;

void report_heading(const char *const *titles)
{
    size_t count = 0;
    for (; titles[count] != NULL; count++) {
        report_text("%s", titles[count]);
    }
    report_end_row();
    for (size_t i = 0; i < count; i++) {
        fputs("|---", stdout);
    }
    report_end_row();
}

void report_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("| ", stdout);
    vprintf(format, arguments);
    putchar(' ');
    va_end(arguments);
}

static const char *format_grouped(double value, int decimals, char text[REPORT_NUMBER_BYTES])
{
    if (!isfinite(value) || value < 0) {
        return "-";
    }
    char plain[REPORT_NUMBER_BYTES / 2];
    snprintf(plain, sizeof plain, "%.*f", decimals, value);
    size_t whole_digits = strcspn(plain, ".");
    char *end = text;
    for (size_t i = 0; plain[i] != '\0'; i++) {
        if (i > 0 && i < whole_digits && (whole_digits - i) % 3 == 0) {
            *end++ = ',';
        }
        *end++ = plain[i];
    }
    *end = '\0';
    return text;
}

const char *report_format(double value, char text[REPORT_NUMBER_BYTES])
{
    return format_grouped(value, (value < 100) + (value < 10) + (value < 1), text);
}

void report_count(double count)
{
    char text[REPORT_NUMBER_BYTES];
    report_text("%s", format_grouped(count, 0, text));
}

void report_number(double value)
{
    char text[REPORT_NUMBER_BYTES];
    report_text("%s", report_format(value, text));
}

void report_percent(double share)
{
    if (isfinite(share)) {
        report_text("%.0f%%", share * 100);
    } else {
        report_text("-");
    }
}

void report_end_row(void)
{
    puts("|");
    fflush(stdout);
}

static void add_target(const char *name, double value, double bound, bool is_least)
{
    assert(target_count < MAX_TARGETS);
    struct target *target = &targets[target_count++];
    *target =
        (struct target){.value = value >= 0 ? value : NAN, .bound = bound, .is_least = is_least};
    snprintf(target->name, sizeof target->name, "%s", name);
}

void report_at_least(const char *name, double value, double bound)
{
    add_target(name, value, bound, true);
}

void report_at_most(const char *name, double value, double bound)
{
    add_target(name, value, bound, false);
}

void report_print_targets(void)
{
    if (target_count == 0) {
        return;
    }
    putchar('\n');
    report_heading(ARGUMENTS("Figure", "Measured", "Target", "Met"));
    for (const struct target *target = targets; target < targets + target_count; target++) {
        char bound[REPORT_NUMBER_BYTES];
        bool met =
            target->is_least ? target->value >= target->bound : target->value <= target->bound;
        report_text("%s", target->name);
        report_number(target->value);
        report_text("%s %s", target->is_least ? "at least" : "at most",
                    format_grouped(target->bound, target->bound != floor(target->bound), bound));
        report_text("%s", !isfinite(target->value) ? "-" : met ? "yes" : "**no**");
        report_end_row();
    }
}
