/* Off-chip parts, as board tables use them. */
#pragma once

#include "sim/core/device.h"

/* The parameters of a three-axis sensor. Its inputs 0, 1 and 2 set what it senses along X, Y and
 * Z, as a signed number in the unit given below. */
struct motion_sensor_config {
    int32_t at_rest[3];        /* what it senses at power-on */
    uint8_t interrupt_pins[2]; /* the chip's pins that INT1 and INT2 are wired to, or NO_PIN */
};

/* NXP's accelerometer; thousandths of g. */
extern const struct device_model mma8653;
/* NXP's magnetometer; nanotesla. */
extern const struct device_model mag3110;
