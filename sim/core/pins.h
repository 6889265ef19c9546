/*
 * Pins. Each is a net whose level comes from, strongest first: the chip's pad (a peripheral that
 * has taken it over, else the GPIO port), something outside the chip, the board's resistor, the
 * pad's pull. A net with none of them reads low. Pins are numbered as in `chip.pin_names`.
 */
#pragma once

#include "sim/core/board.h"

struct device;
struct machine;

enum pin_drive {
    DRIVE_NONE,
    DRIVE_LOW,
    DRIVE_HIGH,
};

enum {
    NO_PIN = 0xff,
    PIN_FUNCTION_GPIO = 0xff,
};

bool pin_level(const struct machine *m, unsigned pin);

/* For the GPIO port: what it does to the pad, and which pad function is selected. When the
 * function changes, the devices that have a route to the pin are updated. */
void pin_set_pad(struct machine *m, unsigned pin, enum pin_drive drive, enum pin_pull pull,
                 unsigned function);

/* For a peripheral: takes the pad over from the GPIO port, or gives it back. A chip reset gives
 * every pad back. */
void pin_take_over(struct machine *m, unsigned pin, enum pin_drive drive);
void pin_give_back(struct machine *m, unsigned pin);

/* For parts and clients. */
void pin_drive_outside(struct machine *m, unsigned pin, enum pin_drive drive);

/* The first of the device's routes for `signal` whose pad has that function, or NO_PIN. */
unsigned pin_routed(const struct device *dev, unsigned signal);
