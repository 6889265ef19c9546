/* The catalogue of boards. */
#pragma once

#include "sim/core/board.h"

extern const struct board board_microbit;
extern const struct board board_nrf52840_dk;
extern const struct board board_stm32f4_discovery;

/* Every board, sorted by key; NULL ends the list. */
extern const struct board *const boards[];

/* Returns NULL for an unknown key. */
const struct board *board_find(const char *key);
