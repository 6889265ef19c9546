/* The list of findings. They are raised in hot loops, so a repeat formats nothing. */
#include "sim/core/findings.h"

#include "sim/core/internal.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *finding_kind_name(enum finding_kind kind)
{
    static const char *const names[] = {
        [FINDING_CLOCK_GATED] = "clock-gated",
        [FINDING_NOT_ENABLED] = "not-enabled",
        [FINDING_PIN_NOT_ROUTED] = "pin-not-routed",
        [FINDING_BAUD_MISMATCH] = "baud-mismatch",
        [FINDING_TX_OVERWRITE] = "tx-overwrite",
        [FINDING_RX_OVERRUN] = "rx-overrun",
        [FINDING_DMA_ADDRESS] = "dma-address",
        [FINDING_FLASH_LATENCY] = "flash-latency",
        [FINDING_CLOCK_LIMIT] = "clock-limit",
        [FINDING_FLASH_WRITE] = "flash-write",
        [FINDING_STACK_OVERFLOW] = "stack-overflow",
        [FINDING_UNHANDLED_INTERRUPT] = "unhandled-interrupt",
        [FINDING_FAULT] = "fault",
        [FINDING_WATCHDOG_RESET] = "watchdog-reset",
        [FINDING_WRITE_IGNORED] = "write-ignored",
        [FINDING_PIN_CONTENTION] = "pin-contention",
        [FINDING_NO_PULL_UP] = "no-pull-up",
        [FINDING_PART_MISUSE] = "part-misuse",
        [FINDING_MISCONFIGURED] = "misconfigured",
        [FINDING_INTERRUPT_STORM] = "interrupt-storm",
        [FINDING_UNMODELLED] = "unmodelled",
        [FINDING_INPUT_NOT_GIVEN] = "input-not-given",
    };
    assert((size_t)kind < COUNT_OF(names));
    return names[kind];
}

/* Appends as much of `text` as fits to a subject of `length` characters. Returns the new length. */
static size_t append(char subject[FINDING_SUBJECT_BYTES], size_t length, const char *text)
{
    for (; *text != '\0' && length < FINDING_SUBJECT_BYTES - 1; text++) {
        subject[length++] = *text;
    }
    subject[length] = '\0';
    return length;
}

/* Makes room in a full list by dropping its latest warning, if it has one. */
static bool drop_warning(struct findings *findings)
{
    for (unsigned i = findings->count; i-- > 0;) {
        struct finding *finding = &findings->list[i];
        if (finding->severity == SEVERITY_WARNING) {
            findings->dropped += finding->count;
            findings->count--;
            memmove(finding, finding + 1, (findings->count - i) * sizeof(*finding));
            return true;
        }
    }
    return false;
}

bool finding_repeats(struct machine *m, enum finding_kind kind, enum severity severity,
                     const char *subject)
{
    struct findings *findings = &m->findings;
    m->watch.reported = true;
    for (unsigned i = 0; i < findings->count; i++) {
        struct finding *known = &findings->list[i];
        if (known->kind == kind && known->severity == severity &&
            strncmp(known->subject, subject, FINDING_SUBJECT_BYTES - 1) == 0) {
            known->count++;
            return true;
        }
    }
    return false;
}

void finding_add_note(struct machine *m, const char *format, ...)
{
    assert(m->findings.count > 0);
    struct finding *finding = &m->findings.list[m->findings.count - 1];
    char note[sizeof(finding->message)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(note, sizeof(note), format, arguments);
    va_end(arguments);
    size_t length = strlen(finding->message);
    (void)snprintf(finding->message + length, sizeof(finding->message) - length, "; %s", note);
}

/* Where firmware came too late, what it was doing instead is half of the answer. */
static void add_whereabouts(struct machine *m, enum finding_kind kind)
{
    if (kind == FINDING_RX_OVERRUN || kind == FINDING_WATCHDOG_RESET) {
        char place[GUIDE_NAME_BYTES];
        guide_name_code(m, m->chip->cpu->pc(m), place);
        finding_add_note(m, "by then the core was at %s", place);
    }
}

static PRINTF_LIKE_LIST(6) void record(struct machine *m, uint32_t address, enum finding_kind kind,
                                       enum severity severity, const char *subject,
                                       const char *format, va_list arguments)
{
    struct findings *findings = &m->findings;
    if (finding_repeats(m, kind, severity, subject)) {
        return;
    }
    if (findings->count == FINDINGS_MAX &&
        (severity != SEVERITY_ERROR || !drop_warning(findings))) {
        findings->dropped++;
        return;
    }
    uint32_t pc = m->chip->cpu->pc(m);
    struct finding *finding = &findings->list[findings->count++];
    *finding = (struct finding){
        .kind = kind,
        .severity = severity,
        .address = address != BLAME_UNKNOWN ? address : pc,
        .time_ps = machine_time(m),
        .count = 1,
    };
    append(finding->subject, 0, subject);
    (void)vsnprintf(finding->message, sizeof(finding->message), format, arguments);
    if (address != BLAME_UNKNOWN && !m->executing) {
        add_whereabouts(m, kind);
    } else if (m->guide.trace_calls != NULL) {
        m->guide.trace_calls(m->guide.context, m, &finding->trail);
    }
}

void finding_raise(struct machine *m, enum finding_kind kind, enum severity severity,
                   const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(m, blame_device(m->ringing), kind, severity, subject, format, arguments);
    va_end(arguments);
}

void finding_raise_at(struct machine *m, uint32_t address, enum finding_kind kind,
                      enum severity severity, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(m, address, kind, severity, subject, format, arguments);
    va_end(arguments);
}

void finding_escalate(struct machine *m, uint32_t address, enum finding_kind kind,
                      const char *subject, const char *message)
{
    struct findings *findings = &m->findings;
    for (unsigned i = findings->count; i-- > 0;) {
        struct finding *finding = &findings->list[i];
        if (finding->kind == kind && strcmp(finding->subject, subject) == 0) {
            finding->severity = SEVERITY_ERROR;
            finding->address = address;
            (void)snprintf(finding->message, sizeof(finding->message), "%s", message);
            return;
        }
    }
    finding_raise_at(m, address, kind, SEVERITY_ERROR, subject, "%s", message);
}

static PRINTF_LIKE_LIST(6) void record_for_device(const struct device *dev, uint32_t address,
                                                  enum finding_kind kind, enum severity severity,
                                                  const char *part, const char *format,
                                                  va_list arguments)
{
    struct machine *m = dev->machine;
    char subject[FINDING_SUBJECT_BYTES];
    size_t length = append(subject, 0, device_name(dev).text);
    if (part != NULL) {
        append(subject, append(subject, length, "."), part);
    }
    if (address == BLAME_UNKNOWN && !m->executing) {
        address = blame_device(dev->blame != NULL ? dev : m->ringing);
    }
    record(m, address, kind, severity, subject, format, arguments);
}

void device_finding(const struct device *dev, enum finding_kind kind, enum severity severity,
                    const char *part, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record_for_device(dev, BLAME_UNKNOWN, kind, severity, part, format, arguments);
    va_end(arguments);
}

void device_finding_at(const struct device *dev, uint32_t address, enum finding_kind kind,
                       enum severity severity, const char *part, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record_for_device(dev, address, kind, severity, part, format, arguments);
    va_end(arguments);
}
