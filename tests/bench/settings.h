/* What the benchmark tells its firmware. It finds this block in an ELF by its mark, and fills it in
 * in a copy, so that one build serves every size, register and simulator. */
#pragma once

#include <stdint.h>

#define SETTINGS_MARK "<bench settings>"

/* What firmware_events.c does `count` times. */
enum event_kind {
    EVENT_READ_STATUS,
    EVENT_READ_COUNTER,
    EVENT_SVC,
    EVENT_INTERRUPT,
    EVENT_SLEEP,
    EVENT_DIRTY,
};

enum {
    SETTINGS_MAX_WRITES = 4
};

struct register_write {
    uint32_t address; /* 0 ends the list */
    uint32_t value;
};

struct settings {
    char mark[sizeof SETTINGS_MARK];
    uint32_t use_mpu;
    uint32_t checksum; /* that a workload must give, or 0 for any */
    uint32_t kind;
    uint32_t count;   /* of turns or rounds */
    uint32_t address; /* of the register that is read or changed */
    struct register_write setup[SETTINGS_MAX_WRITES];
};

/* In the firmware, where it has been applied before main begins. */
extern const volatile struct settings bench_settings;
