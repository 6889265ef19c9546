#include "sim/core/blame.h"

#include "sim/core/blame_log.h"

#include <stdlib.h>
#include <string.h>

uint32_t blame_write(const struct device *dev, const uint32_t *storage)
{
    return dev->blame != NULL ? dev->blame->words[blame_word_of(dev, storage)].write
                              : BLAME_UNKNOWN;
}

uint32_t blame_read(const struct device *dev, const uint32_t *storage)
{
    return dev->blame != NULL ? dev->blame->words[blame_word_of(dev, storage)].read : BLAME_UNKNOWN;
}

uint32_t blame_device(const struct device *dev)
{
    return dev != NULL && dev->blame != NULL ? dev->blame->last_write : BLAME_UNKNOWN;
}

static size_t log_size(const struct device *dev)
{
    size_t words = dev->model->state_size / sizeof(uint32_t);
    return sizeof(*dev->blame) + words * sizeof(dev->blame->words[0]);
}

/* NULL without memory. */
static inline struct blame_log *log_of(struct device *dev)
{
    if (UNLIKELY(dev->blame == NULL)) {
        dev->blame = calloc(1, log_size(dev));
    }
    return dev->blame;
}

uint32_t *blame_place_of_read(struct device *dev, const uint32_t *storage)
{
    return dev->blame != NULL ? &dev->blame->words[blame_word_of(dev, storage)].read : NULL;
}

void blame_recall(struct device *dev, const uint32_t *storage, uint32_t read, uint32_t write,
                  uint32_t last_write)
{
    struct blame_log *log = log_of(dev);
    if (log != NULL) {
        log->last_write = last_write;
        log->words[blame_word_of(dev, storage)].read = read;
        log->words[blame_word_of(dev, storage)].write = write;
    }
}

static inline void note_in_log(const struct device *dev, const uint32_t *storage, bool write)
{
    uint32_t pc = dev->machine->chip->cpu->pc(dev->machine);
    if (write) {
        blame_log_write(dev, storage, pc);
    } else {
        dev->blame->words[blame_word_of(dev, storage)].read = pc;
    }
}

OUT_OF_LINE static void note_first(struct device *dev, const uint32_t *storage, bool write)
{
    if (log_of(dev) != NULL) {
        note_in_log(dev, storage, write);
    }
}

void blame_note(struct device *dev, const uint32_t *storage, bool write)
{
    const struct machine *m = dev->machine;
    if (!m->executing || m->chain.depth > 0) {
        return;
    }
    if (UNLIKELY(dev->blame == NULL)) {
        note_first(dev, storage, write);
    } else {
        note_in_log(dev, storage, write);
    }
}

struct blame_log *blame_copy(const struct device *dev)
{
    struct blame_log *copy = malloc(log_size(dev));
    return copy != NULL ? memcpy(copy, dev->blame, log_size(dev)) : NULL;
}

void blame_rewind(struct machine *m, struct blame_log *const *copies)
{
    for (unsigned i = 0; i < m->device_count; i++) {
        struct device *dev = &m->devices[i];
        if (copies[i] != NULL && log_of(dev) != NULL) {
            memcpy(dev->blame, copies[i], log_size(dev));
        } else if (dev->blame != NULL) {
            free(dev->blame);
            dev->blame = NULL;
        }
    }
}

void blame_forget(struct machine *m)
{
    for (unsigned i = 0; m->devices != NULL && i < m->device_count; i++) {
        free(m->devices[i].blame);
        m->devices[i].blame = NULL;
    }
}
