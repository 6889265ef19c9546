/* The block that the benchmark fills in, and what it asks for before main. */
#include "runtime.h"
#include "tests/bench/settings.h"

#define MPU_CTRL REG32(0xe000ed94)
#define MPU_RBAR REG32(0xe000ed9c)
#define MPU_RASR REG32(0xe000eda0)

enum {
    CTRL_ENABLE = 1 << 0,
    CTRL_PRIVDEFENA = 1 << 2,
    RBAR_VALID = 1 << 4,
    RASR_ENABLE = 1 << 0,
    WRITE_THROUGH = 1 << 17,
    WRITE_BACK = 1 << 19 | 1 << 17 | 1 << 16,
    PRIVILEGED_WRITE = 1 << 24,
    PRIVILEGED_READ = 5 << 24,
    READ_ONLY = 6 << 24,
    NEVER_EXECUTE = 1 << 28,

    FLASH_BASE = 0x08000000,
    FLASH_BYTES = 1024 * 1024,
    RAM_BASE = 0x20000000,
    RAM_BYTES = 128 * 1024,
    GUARD_BYTES = 64,
};

const volatile struct settings bench_settings = {.mark = SETTINGS_MARK};

static void set_region(unsigned number, uint32_t base, uint32_t bytes, uint32_t attributes)
{
    MPU_RBAR = base | RBAR_VALID | number;
    MPU_RASR = attributes | (uint32_t)(__builtin_ctz(bytes) - 1) << 1 | RASR_ENABLE;
}

/* Like Zephyr on the STM32F407: flash, RAM, and a stack's guard among the variables. */
static void start_mpu(void)
{
    static _Alignas(GUARD_BYTES) uint8_t guard[GUARD_BYTES];
    set_region(0, FLASH_BASE, FLASH_BYTES, READ_ONLY | WRITE_THROUGH);
    set_region(1, RAM_BASE, RAM_BYTES, PRIVILEGED_WRITE | WRITE_BACK | NEVER_EXECUTE);
    set_region(2, (uintptr_t)guard, GUARD_BYTES, PRIVILEGED_READ | WRITE_BACK | NEVER_EXECUTE);
    MPU_CTRL = CTRL_ENABLE | CTRL_PRIVDEFENA;
    __asm__ volatile("dsb\n isb" ::: "memory");
    CHECK_EQ(MPU_CTRL, CTRL_ENABLE | CTRL_PRIVDEFENA);
}

static __attribute__((constructor)) void apply_settings(void)
{
    for (unsigned i = 0; i < SETTINGS_MAX_WRITES && bench_settings.setup[i].address != 0; i++) {
        REG32(bench_settings.setup[i].address) = bench_settings.setup[i].value;
    }
    if (bench_settings.use_mpu != 0) {
        start_mpu();
    }
}
