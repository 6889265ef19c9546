/* Register behaviour that several STM32 blocks share. */
#pragma once

#include "sim/core/device.h"

/*
 * A counter sets no alarm for a flag that nobody waits for, and works the flag out when it is read.
 * But a loop that reads the time cannot be skipped. So a read also starts a watch, during which
 * alarms keep the stored flags current. A watch lapses after this long, to let the machine come to
 * rest once the firmware has stopped polling.
 */
#define STM32_WATCH_PS (10 * PS_PER_MS)

/* For a `written` hook: takes the write back. */
void stm32_undo_write(struct device *dev, const struct reg_access *access);

/* Makes a write that was taken back, to what the register holds by now, in the bits of `mask`. */
void stm32_redo_write(struct device *dev, const struct reg_access *access, uint32_t mask);

/* Takes a write back, and raises a finding that gives `reason` if it would have changed one of the
 * register's writable bits. */
void stm32_refuse_write(struct device *dev, const struct reg_access *access, const char *reason);

/* Refuses a write to the backup domain unless `pwr` allows it. Returns whether the write stands. */
bool stm32_allow_backup_write(struct device *dev, const struct reg_access *access,
                              const struct device *pwr);
