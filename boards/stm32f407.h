/* The STM32F407VG, for the boards that carry it. */
#pragma once

#include "sim/core/board.h"

extern const struct chip chip_stm32f407vg;
