#include "sim/devices/parts/motion_sensor.h"

#include <string.h>

#include "sim/core/machine.h"

void motion_sensor_reset(struct device *dev, enum reset_cause cause)
{
    const struct motion_sensor_config *config = dev->config->parameters;
    struct motion_sensor *s = dev->state;
    if (cause == RESET_POWER_ON) {
        memcpy(s->sensed, config->at_rest, sizeof(s->sensed));
    }
    memset(s->registers, 0, sizeof(s->registers));
    s->sample_ps = NEVER;
}

void motion_sensor_input(struct device *dev, unsigned axis, uint32_t value)
{
    struct motion_sensor *s = dev->state;
    motion_sensor_settle(dev);
    if (axis < SENSOR_AXES) {
        s->sensed[axis] = (int32_t)value;
    }
}

static void sample(struct device *dev)
{
    const struct motion_sensor_ops *ops = dev->model->family_ops;
    struct motion_sensor *s = dev->state;
    for (unsigned axis = 0; axis < SENSOR_AXES; axis++) {
        uint16_t value = (uint16_t)ops->convert(s, axis);
        s->registers[SENSOR_OUT_X_MSB + 2 * axis] = (uint8_t)(value >> 8);
        s->registers[SENSOR_OUT_X_MSB + 2 * axis + 1] = (uint8_t)value;
    }
    uint8_t *status = &s->registers[SENSOR_STATUS];
    *status |= (uint8_t)(*status << 4 | SENSOR_STATUS_READY);
    if (ops->sampled != NULL) {
        ops->sampled(s);
    }
}

void motion_sensor_settle(struct device *dev)
{
    const struct motion_sensor_ops *ops = dev->model->family_ops;
    struct motion_sensor *s = dev->state;
    uint64_t now_ps = machine_now(dev->machine);
    uint64_t period_ps = ops->period_ps(s);
    if (now_ps < s->sample_ps || period_ps == NEVER) {
        return;
    }
    uint64_t samples = 1 + (now_ps - s->sample_ps) / period_ps;
    s->sample_ps += samples * period_ps;
    sample(dev);
    if (samples > 1 && ops->period_ps(s) != NEVER) {
        s->registers[SENSOR_STATUS] |= SENSOR_STATUS_OVERWRITTEN;
    }
}

void motion_sensor_schedule(struct device *dev)
{
    const struct motion_sensor_ops *ops = dev->model->family_ops;
    const struct motion_sensor *s = dev->state;
    bool all_ready = (s->registers[SENSOR_STATUS] & SENSOR_STATUS_READY) == SENSOR_STATUS_READY;
    alarm_set(dev, all_ready || ops->period_ps(s) == NEVER ? NEVER : s->sample_ps);
}

static bool start(struct device *dev, bool read)
{
    struct motion_sensor *s = dev->state;
    motion_sensor_settle(dev);
    s->awaits_pointer = !read;
    return true;
}

static bool write_byte(struct device *dev, uint8_t byte)
{
    const struct motion_sensor_ops *ops = dev->model->family_ops;
    struct motion_sensor *s = dev->state;
    if (s->awaits_pointer) {
        s->awaits_pointer = false;
        s->pointer = byte;
        return true;
    }
    motion_sensor_settle(dev);
    uint64_t old_period_ps = ops->period_ps(s);
    ops->write(dev, s->pointer++, byte);
    uint64_t period_ps = ops->period_ps(s);
    if (period_ps != old_period_ps) {
        s->sample_ps = period_ps == NEVER ? NEVER : machine_now(dev->machine) + period_ps;
    }
    return true;
}

/* Reading a sample's high byte clears its flags, and those for "any" go with the last of them. */
static void mark_read(struct motion_sensor *s, unsigned axis)
{
    const uint8_t x_flags = 0x11;
    const uint8_t axes_ready = 0x07;
    uint8_t *status = &s->registers[SENSOR_STATUS];
    *status &= ~(x_flags << axis);
    if ((*status & axes_ready) == 0) {
        *status = 0;
    }
}

static uint8_t read_byte(struct device *dev)
{
    const struct motion_sensor_ops *ops = dev->model->family_ops;
    struct motion_sensor *s = dev->state;
    uint8_t address = s->pointer;
    bool high_byte = address <= SENSOR_OUT_Z_MSB && address % 2 == 1;
    s->pointer += high_byte && ops->reads_fast(s) ? 2 : 1;
    if ((address <= SENSOR_OUT_Z_LSB && s->pointer > SENSOR_OUT_Z_LSB && ops->wraps_after_z) ||
        address == ops->last_register) {
        s->pointer = 0;
    }
    uint8_t value = address <= ops->last_register ? s->registers[address] : 0;
    if (high_byte) {
        mark_read(s, address / 2);
    }
    return value;
}

const struct i2c_target_ops motion_sensor_i2c = {
    .start = start,
    .write = write_byte,
    .read = read_byte,
};
