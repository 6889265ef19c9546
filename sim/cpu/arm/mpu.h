/* The memory protection unit (PMSAv7), and the rights of the default memory map. */
#pragma once

#include "sim/cpu/arm/cpu.h"

enum mpu_right {
    MPU_READ,
    MPU_WRITE,
    MPU_EXECUTE,
};

/* As in cpu_model. The second forgets what was derived from settings that have changed. */
void mpu_before_restore(struct cortex_m *cpu);
void mpu_restored(struct cortex_m *cpu);

bool mpu_is_on(const struct cortex_m *cpu, bool above_faults);

/* The answer is the same throughout each aligned 32 bytes. */
bool mpu_allows(const struct cortex_m *cpu, bool on, bool privileged, enum mpu_right right,
                uint32_t address);
