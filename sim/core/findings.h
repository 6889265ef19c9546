/* Findings: what the firmware did that silicon would not forgive, or that is not simulated. */
#pragma once

#include "sim/core/blame.h"
#include "sim/core/guide.h"

struct device;
struct machine;

enum finding_kind {
    FINDING_CLOCK_GATED,
    FINDING_NOT_ENABLED,
    FINDING_PIN_NOT_ROUTED,
    FINDING_BAUD_MISMATCH,
    FINDING_TX_OVERWRITE,
    FINDING_RX_OVERRUN,
    FINDING_DMA_ADDRESS,
    FINDING_FLASH_LATENCY,
    FINDING_CLOCK_LIMIT,
    FINDING_FLASH_WRITE,
    FINDING_STACK_OVERFLOW,
    FINDING_UNHANDLED_INTERRUPT,
    FINDING_FAULT,
    FINDING_WATCHDOG_RESET,
    FINDING_WRITE_IGNORED,   /* a register is protected, or locked while its block runs */
    FINDING_PIN_CONTENTION,  /* a net is driven high and low at once */
    FINDING_NO_PULL_UP,      /* an I2C line cannot rise */
    FINDING_PART_MISUSE,     /* a part was used against its data sheet */
    FINDING_MISCONFIGURED,   /* a peripheral is set up against a rule of its manual */
    FINDING_INTERRUPT_STORM, /* a handler returns without clearing its cause */
    FINDING_UNMODELLED,
    FINDING_INPUT_NOT_GIVEN, /* a run ended before the moment that its feed waited for */
    FINDING_KINDS,
};

enum severity {
    SEVERITY_WARNING,
    SEVERITY_ERROR, /* the board would really misbehave */
};

enum {
    FINDING_SUBJECT_BYTES = 48
};

struct finding {
    enum finding_kind kind;
    enum severity severity;
    uint32_t address;        /* of the instruction to blame for its first occurrence */
    struct call_trail trail; /* with a guide, the calls that were under way as it was raised */
    uint64_t time_ps;
    uint64_t count;
    char subject[FINDING_SUBJECT_BYTES]; /* "USART2.BRR" */
    char message[320];
};

enum {
    FINDINGS_MAX = 64
};

/* The findings of the current run. They are not part of the machine's state. */
struct findings {
    unsigned count;
    uint64_t dropped; /* raised with the list full; an error displaces a warning */
    struct finding list[FINDINGS_MAX];
};

/* "clock-gated" */
const char *finding_kind_name(enum finding_kind kind);

/* Counts a repeat, if it is one. It is for findings whose message is costly to make. */
bool finding_repeats(struct machine *m, enum finding_kind kind, enum severity severity,
                     const char *subject);

/* Records a finding, or counts a repeat of its kind, severity and subject. */
void finding_raise(struct machine *m, enum finding_kind kind, enum severity severity,
                   const char *subject, const char *format, ...) PRINTF_LIKE(5);

/* The same, blamed on the instruction at `address` unless that is BLAME_UNKNOWN. */
void finding_raise_at(struct machine *m, uint32_t address, enum finding_kind kind,
                      enum severity severity, const char *subject, const char *format, ...)
    PRINTF_LIKE(6);

/* Adds "; " and more to the message of the finding that has just been recorded. */
void finding_add_note(struct machine *m, const char *format, ...) PRINTF_LIKE(2);

/* Turns the latest finding of this kind and subject into an error with this address and message,
 * or raises one if the run has none. */
void finding_escalate(struct machine *m, uint32_t address, enum finding_kind kind,
                      const char *subject, const char *message);

/* A finding with the subject "DEVICE.part", or "DEVICE" if `part` is NULL. Between instructions it
 * is blamed on the last write to the device, or to the controller whose alarm brought it about. */
void device_finding(const struct device *dev, enum finding_kind kind, enum severity severity,
                    const char *part, const char *format, ...) PRINTF_LIKE(5);

/* The same, blamed on an instruction that blame.h has given. */
void device_finding_at(const struct device *dev, uint32_t address, enum finding_kind kind,
                       enum severity severity, const char *part, const char *format, ...)
    PRINTF_LIKE(6);
