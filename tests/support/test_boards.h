/* Boards that exist only for tests. */
#pragma once

#include "sim/core/board.h"

/* A 16 MHz Cortex-M3 with the STM32F407's flash and SRAM and no peripherals: no board of the
 * catalogue has ARMv7-M without the DSP instructions. */
extern const struct board board_test_cortex_m3;
