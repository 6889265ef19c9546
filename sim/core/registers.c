/* The register engine: masks, hooks, gating, and the findings that go with them. */
#include "sim/core/registers.h"

#include "sim/core/internal.h"
#include "sim/core/steady_read.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const struct reg *register_find(const struct device_model *model, uint32_t offset, unsigned *index)
{
    for (const struct reg *reg = model->regs; reg->name != NULL; reg++) {
        uint32_t stride = reg->stride != 0 ? reg->stride : sizeof(uint32_t);
        uint32_t distance = offset - reg->offset;
        if (distance < reg->count * stride && distance % stride == 0) {
            *index = distance / stride;
            return reg;
        }
    }
    *index = 0;
    return NULL;
}

void register_find_place(const struct device_model *model, uint32_t offset,
                         struct register_place *place)
{
    unsigned index = 0;
    const struct reg *reg = register_find(model, offset, &index);
    *place = (struct register_place){
        model, offset, reg != NULL ? (int32_t)(reg->state_offset + index * sizeof(uint32_t)) : -1};
}

static uint32_t *stored(const struct device *dev, const struct register_route *route)
{
    return register_storage(dev, route->reg, route->index);
}

static uint32_t current_value(const struct device *dev, const struct register_route *route)
{
    return route->reg->peek != NULL ? route->reg->peek(dev, route->index) : *stored(dev, route);
}

/* "REG" or "REG[i]", which may be built in `buffer`. */
static const char *register_name(const struct register_route *route,
                                 char buffer[FINDING_SUBJECT_BYTES])
{
    if (route->reg->count == 1) {
        return route->reg->name;
    }
    (void)snprintf(buffer, FINDING_SUBJECT_BYTES, "%s[%u]", route->reg->name, route->index);
    return buffer;
}

static void report_undeclared(const struct device *dev, const struct register_route *route)
{
    const char *name = dev->config->name;
    if (dev->model == &unmodelled_block) {
        device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, NULL,
                       "%s is not simulated: its registers read as 0 and ignore writes", name);
        return;
    }
    uint32_t offset = (route->last_byte & ~3U) - dev->config->base;
    char subject[FINDING_SUBJECT_BYTES];
    (void)snprintf(subject, sizeof(subject), "%s+0x%03" PRIx32, name, offset);
    finding_raise(dev->machine, FINDING_UNMODELLED, SEVERITY_WARNING, subject,
                  "no register of %s is simulated at offset 0x%03" PRIx32
                  ": it reads as 0 and ignores writes",
                  name, offset);
}

static void report_unmodelled_bits(const struct device *dev, const struct register_route *route,
                                   uint32_t bits)
{
    char buffer[FINDING_SUBJECT_BYTES];
    const char *name = register_name(route, buffer);
    const struct reg_field *field = route->reg->fields;
    for (; field != NULL && field->name != NULL; field++) {
        if ((bits & field->mask) != 0) {
            char part[2 * FINDING_SUBJECT_BYTES];
            (void)snprintf(part, sizeof(part), "%s.%s", name, field->name);
            device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, part,
                           "%s is stored, but what it does is not simulated", field->name);
            bits &= ~field->mask;
        }
    }
    if (bits != 0) {
        device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, name,
                       "bits 0x%08" PRIx32 " are stored, but what they do is not simulated", bits);
    }
}

static inline bool is_cut_off(const struct device *dev)
{
    return dev->outputs->held_in_reset || device_is_gated(dev);
}

static bool answers(const struct device *dev)
{
    return !dev->outputs->held_in_reset && (!device_is_gated(dev) || dev->machine->state->lenient);
}

/* Reports an access to a device that is gated or held in reset, and what becomes of it. */
/* With no `route`, the subject is the device. */
static void report_cut_off(const struct device *dev, const struct register_route *route,
                           const char *outcome, enum severity severity)
{
    char buffer[FINDING_SUBJECT_BYTES];
    const char *name = route != NULL ? register_name(route, buffer) : NULL;
    if (dev->outputs->held_in_reset) {
        device_finding(dev, FINDING_CLOCK_GATED, severity, name, "%s: release %s from reset first",
                       outcome, dev->config->name);
        return;
    }
    const char *gate = dev->machine->chip->clocks[dev->config->clocks[0]].gate;
    if (answers(dev)) {
        device_finding(dev, FINDING_CLOCK_GATED, SEVERITY_WARNING, name,
                       "works only in a lenient session; on silicon, %s: set %s first", outcome,
                       gate);
    } else {
        device_finding(dev, FINDING_CLOCK_GATED, severity, name, "%s: set %s first", outcome, gate);
    }
}

OUT_OF_LINE static uint32_t read_with_effects(struct device *dev,
                                              const struct register_route *route, uint32_t lanes)
{
    blame_note(dev, stored(dev, route), false);
    if (!device_enter(dev)) {
        return 0;
    }
    device_settle(dev);
    struct reg_access access = {.reg = route->reg, .index = route->index, .lanes = lanes};
    access.value = current_value(dev, route) & lanes;
    access.old = *stored(dev, route);
    route->reg->read(dev, &access);
    dev->machine->in_read_hook = false;
    if (!route->reg->quiet_read) {
        device_update_data(dev);
    }
    device_leave(dev);
    return access.value;
}

static inline uint32_t read_value(struct device *dev, const struct register_route *route,
                                  uint32_t lanes)
{
    if (route->reg->read != NULL) {
        return read_with_effects(dev, route, lanes);
    }
    return current_value(dev, route);
}

/* A read that tells the watch whether it depended on the time or changed anything. */
static uint32_t read_watched(struct device *dev, const struct register_route *route, uint32_t lanes)
{
    struct machine *m = dev->machine;
    /* A read by another device is part of something that is happening. */
    m->watch.changed |= m->chain.depth > 0;
    if (m->watch.notes != NULL) {
        m->watch.notes->reads++;
        m->watch.notes->route = *route;
    }
    bool compare = route->reg->read != NULL && !m->watch.changed;
    if (compare) {
        memcpy(m->watched_state, dev->state, dev->model->state_size);
    }
    m->in_read_hook = true;
    uint32_t value = read_value(dev, route, lanes);
    m->in_read_hook = false;
    if (compare && memcmp(m->watched_state, dev->state, dev->model->state_size) != 0) {
        m->watch.changed = true;
    }
    return value;
}

static uint32_t read_with_checks(struct device *dev, const struct register_route *route,
                                 uint32_t lanes)
{
    if (route->reg == NULL) {
        report_undeclared(dev, route);
        return 0;
    }
    if (is_cut_off(dev)) {
        report_cut_off(dev, route, "read gives 0", SEVERITY_WARNING);
        if (!answers(dev)) {
            return 0;
        }
    }
    return dev->machine->watch.active ? read_watched(dev, route, lanes)
                                      : read_value(dev, route, lanes);
}

OUT_OF_LINE static void record(const struct device *dev, const struct register_route *route,
                               bool write, uint32_t lanes, uint32_t value)
{
    struct machine *m = dev->machine;
    record_access(m, (struct recorded_access){
                         .device = dev,
                         .route = route,
                         .master = m->bus_master,
                         .write = write,
                         .ignored = !answers(dev),
                         .lanes = lanes,
                         .value = value & lanes,
                     });
}

OUT_OF_LINE static uint32_t read_unusual(struct device *dev, const struct register_route *route,
                                         uint32_t lanes)
{
    uint32_t value = read_with_checks(dev, route, lanes);
    if (dev->machine->recorder != NULL) {
        record(dev, route, false, lanes, value);
    }
    return value;
}

uint32_t register_read(struct device *dev, const struct register_route *route, uint32_t lanes)
{
    struct machine *m = dev->machine;
    run_count_read(&m->run, m->state->cpu_tick);
    if (route->reg == NULL || is_cut_off(dev) || m->watch.active || m->recorder != NULL) {
        return read_unusual(dev, route, lanes);
    }
    return read_value(dev, route, lanes);
}

uint32_t register_peek(const struct device *dev, const struct register_route *route)
{
    return route->reg != NULL && answers(dev) ? current_value(dev, route) : 0;
}

uint32_t register_apply_masks(const struct reg *reg, uint32_t old, uint32_t lanes, uint32_t value)
{
    uint32_t replaced = (reg->rw | reg->unmodelled) & lanes;
    uint32_t cleared = (value & reg->w1c) | (~value & lanes & reg->w0c);
    return (((old & ~replaced) | (value & replaced)) & ~cleared) | (value & reg->w1s);
}

/* A register that stores nothing but has a hook is a command, which any 1 may set off. */
static bool write_has_effect(const struct device *dev, const struct register_route *route,
                             uint32_t lanes, uint32_t value)
{
    const struct reg *reg = route->reg;
    if ((reg->rw | reg->w1c | reg->w0c | reg->w1s) == 0 && reg->written != NULL) {
        return value != 0;
    }
    uint32_t old = *stored(dev, route);
    return register_apply_masks(reg, old, lanes, value) != old;
}

static IN_LINE void write_with_effects(struct device *dev, const struct register_route *route,
                                       uint32_t lanes, uint32_t value)
{
    const struct reg *reg = route->reg;
    uint32_t *word = stored(dev, route);
    blame_note(dev, word, true);
    if (!device_enter(dev)) {
        return;
    }
    device_settle(dev);
    struct reg_access access = {reg, route->index, lanes, value, *word};
    *word = register_apply_masks(reg, *word, lanes, value);
    if (reg->written != NULL) {
        reg->written(dev, &access);
    }
    if (reg->is_data) {
        device_update_data(dev);
    } else {
        device_update(dev);
    }
    device_leave(dev);
}

static void write_with_checks(struct device *dev, const struct register_route *route,
                              uint32_t lanes, uint32_t value)
{
    const struct reg *reg = route->reg;
    if (reg == NULL) {
        report_undeclared(dev, route);
        return;
    }
    if (is_cut_off(dev)) {
        if (write_has_effect(dev, route, lanes, value)) {
            report_cut_off(dev, route, "write ignored", SEVERITY_ERROR);
        } else {
            /* Start-up code clears whole blocks this way, which is worth one warning a block. */
            report_cut_off(dev, NULL, "a write that changes nothing is ignored", SEVERITY_WARNING);
        }
        if (!answers(dev)) {
            return;
        }
    }
    if ((value & reg->unmodelled) != 0) {
        report_unmodelled_bits(dev, route, value & reg->unmodelled);
    }
    write_with_effects(dev, route, lanes, value);
}

static bool records_accesses(const struct machine *m)
{
    for (const struct recorder *recorder = m->recorder; recorder != NULL;
         recorder = recorder->next) {
        if (recorder->access != NULL) {
            return true;
        }
    }
    return false;
}

/* A trace of registers is to show each refresh. */
static bool only_refreshes(struct device *dev, const struct register_route *route, uint32_t lanes,
                           uint32_t value)
{
    if (dev->model->only_refreshes == NULL || route->reg == NULL || is_cut_off(dev) ||
        dev->outputs->alarm_ps == NEVER || records_accesses(dev->machine)) {
        return false;
    }
    const struct reg_access access = {route->reg, route->index, lanes, value, *stored(dev, route)};
    return dev->model->only_refreshes(dev, &access);
}

OUT_OF_LINE static void write_unusual(struct device *dev, const struct register_route *route,
                                      uint32_t lanes, uint32_t value)
{
    struct machine *m = dev->machine;
    if (m->recorder != NULL) {
        record(dev, route, true, lanes, value);
    }
    if (m->watch.active && m->chain.depth == 0 && only_refreshes(dev, route, lanes, value)) {
        m->watch.refreshed = true;
        write_with_checks(dev, route, lanes, value);
        return;
    }
    m->watch.changed |= m->watch.active && (!dev->model->plain_writes || m->chain.depth > 0);
    bool compare = m->watch.active && !m->watch.changed;
    if (compare) {
        memcpy(m->watched_state, dev->state, dev->model->state_size);
    }
    write_with_checks(dev, route, lanes, value);
    if (compare && memcmp(m->watched_state, dev->state, dev->model->state_size) != 0) {
        m->watch.changed = true;
    }
}

void register_write(struct device *dev, const struct register_route *route, uint32_t lanes,
                    uint32_t value)
{
    struct machine *m = dev->machine;
    m->run.register_writes++;
    if (route->reg == NULL || is_cut_off(dev) || m->watch.active || m->recorder != NULL ||
        (value & route->reg->unmodelled) != 0) {
        write_unusual(dev, route, lanes, value);
    } else {
        write_with_effects(dev, route, lanes, value);
    }
}
