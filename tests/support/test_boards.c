/* Boards that exist only for tests. */
#include "tests/support/test_boards.h"

#include "sim/cpu/arm/cortex_m.h"

enum {
    CLOCK_CORE = 1,
    CLOCK_SYSTICK,
};

static const struct cortex_m_config core = {
    .architecture = ARM_V7M,
    .has_vtor = true,
    .has_bit_band = true,
    .cpuid = 0x412fc231,
    .irq_count = 82,
    .priority_bits = 4,
    .mpu_regions = 8,
};

static const struct memory_config memories[] = {
    {"flash", MEMORY_FLASH, 0x08000000, 1 * MIB, .blank = 0xff, .has_alias = true, .alias = 0},
    {"sram", MEMORY_RAM, 0x20000000, 128 * KIB, .blank = 0},
};

static const struct clock_config clocks[] = {
    [CLOCK_CORE] = {"core", .hz = 16000000},
    [CLOCK_SYSTICK] = {"systick", .parent = CLOCK_CORE, .divider = 8},
};

static const struct device_config devices[] = {
    CORTEX_M_DEVICES(&core, NULL, NULL),
    CORTEX_M_SYSTICK(&core, CLOCK_CORE, CLOCK_SYSTICK),
    CORTEX_M_DEBUG_DEVICES(CLOCK_CORE),
};

static const struct chip chip = {
    .name = "Cortex-M3",
    .cpu = &cortex_m3_cpu,
    .core_clock = CLOCK_CORE,
    .memories = memories,
    .memory_count = COUNT_OF(memories),
    .clocks = clocks,
    .clock_count = COUNT_OF(clocks),
    .devices = devices,
    .device_count = COUNT_OF(devices),
};

const struct board board_test_cortex_m3 = {
    .key = "test_cortex_m3",
    .title = "A bare Cortex-M3, for tests",
    .chip = &chip,
};
