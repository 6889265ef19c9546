/* Peripheral clock gates and reset lines, which every STM32 clock controller has. */
#pragma once

#include "sim/devices/stm32/stm32.h"

/* Opens and closes the gates of `bus` as its enable register says. */
void stm32_gates_enable(struct device *rcc, enum stm32_bus bus, uint32_t enable_register);

/* Drives the reset lines of `bus` whose bits are in `changed` as its reset register says. */
void stm32_gates_hold(struct device *rcc, enum stm32_bus bus, uint32_t reset_register,
                      uint32_t changed);

/* Resets every gated peripheral but `survivor`, as the loss of power in standby does. */
void stm32_gates_power_down(struct device *rcc, const struct device *survivor);
