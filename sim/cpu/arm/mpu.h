/* The memory protection unit (PMSAv7), and the rights of the default memory map. */
#pragma once

#include "sim/cpu/arm/cpu.h"

enum mpu_right {
    MPU_READ,
    MPU_WRITE,
    MPU_EXECUTE,
};

/* The right to execute these addresses with the MPU on may have been taken away. */
void mpu_doubt_code(struct cortex_m *cpu, uint32_t first, uint32_t last);

/* As in cpu_model. The second forgets what was derived from settings that have changed. */
void mpu_before_restore(struct cortex_m *cpu);
void mpu_restored(struct cortex_m *cpu);

/* Bits of CTRL. */
enum {
    MPU_ENABLED = 1 << 0,
    MPU_ENABLED_ABOVE_FAULTS = 1 << 1,
};

const uint32_t *mpu_control_of(const struct mpu_state *mpu);

static inline bool mpu_is_on(const struct cortex_m *cpu, bool above_faults)
{
    uint32_t control = *cpu->mpu_control;
    return (control & MPU_ENABLED) != 0 &&
           (!above_faults || (control & MPU_ENABLED_ABOVE_FAULTS) != 0);
}

/* The answer is the same throughout each aligned 32 bytes. */
bool mpu_allows(const struct cortex_m *cpu, bool on, bool privileged, enum mpu_right right,
                uint32_t address);
