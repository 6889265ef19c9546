/* ST's STM32F4DISCOVERY and STM32F407G-DISC1 (UM1472). */
#include "boards/boards.h"
#include "boards/stm32f407.h"
#include "sim/devices/stm32/stm32.h"

static const struct board_pin pins[] = {
    {"B1", STM32_PIN('A', 0), PULL_DOWN},   /* the user button: high while pressed */
    {"LD3", STM32_PIN('D', 13), PULL_NONE}, /* orange; an LED is lit while its pin is high */
    {"LD4", STM32_PIN('D', 12), PULL_NONE}, /* green */
    {"LD5", STM32_PIN('D', 14), PULL_NONE}, /* red */
    {"LD6", STM32_PIN('D', 15), PULL_NONE}, /* blue */
    {"BOOT1", STM32_PIN('B', 2), PULL_DOWN},
    {"AUDIO_SCL", STM32_PIN('B', 6), PULL_UP},
    {"AUDIO_SDA", STM32_PIN('B', 9), PULL_UP},
    {"AUDIO_RESET", STM32_PIN('D', 4), PULL_DOWN},
    {"OTG_FS_POWER_ON", STM32_PIN('C', 0), PULL_UP},
    {"OTG_FS_OVER_CURRENT", STM32_PIN('D', 5), PULL_UP},
};

const struct board board_stm32f4_discovery = {
    .key = "stm32f4_discovery",
    .title = "ST STM32F4 Discovery",
    .chip = &chip_stm32f407vg,
    .pins = pins,
    .pin_count = COUNT_OF(pins),
};
