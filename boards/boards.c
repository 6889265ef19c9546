#include "boards/boards.h"

#include <string.h>

const struct board *const boards[] = {
    &board_microbit,
    &board_nrf52840_dk,
    &board_stm32f4_discovery,
    NULL,
};

const struct board *board_find(const char *key)
{
    for (const struct board *const *board = boards; *board != NULL; board++) {
        if (strcmp((*board)->key, key) == 0) {
            return *board;
        }
    }
    return NULL;
}
