/* The device models of ST's STM32 families. */
#pragma once

#include "sim/core/device.h"

/* Pins are numbered port by port: STM32_PIN('B', 6) is PB6. */
#define STM32_PINS_PER_PORT 16
#define STM32_PIN(port, number) (((port) - 'A') * STM32_PINS_PER_PORT + (number))
