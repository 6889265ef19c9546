/*
 * Which instruction last used each register, so that a mistake that shows later is blamed on the
 * line that made it. This is no part of the state: a restored machine starts without it.
 */
#pragma once

#include "sim/core/base.h"

struct blame_log;
struct device;
struct machine;

enum {
    BLAME_UNKNOWN = 0 /* in place of an instruction's address */
};

/* These take the place where the device stores a register. Only reads with an effect are known. */
uint32_t blame_write(const struct device *dev, const uint32_t *storage);
uint32_t blame_read(const struct device *dev, const uint32_t *storage);

/* The last write to any of the device's registers. */
uint32_t blame_device(const struct device *dev);

/* For the register engine. Accesses by DMA or a debugger are passed over. */
void blame_note(struct device *dev, const uint32_t *storage, bool write);

/* Where blame_note has just left the pc of a read; NULL if there was no memory for that. */
uint32_t *blame_place_of_read(struct device *dev, const uint32_t *storage);

/* For a session that wakes: what the first three gave before its pause. */
void blame_recall(struct device *dev, const uint32_t *storage, uint32_t read, uint32_t write,
                  uint32_t last_write);

/* For rewinds. The first is for a device that has a log, and gives a copy to be freed, or NULL. The
 * second takes a copy or NULL for each device. */
struct blame_log *blame_copy(const struct device *dev);
void blame_rewind(struct machine *m, struct blame_log *const *copies);

void blame_forget(struct machine *m);
