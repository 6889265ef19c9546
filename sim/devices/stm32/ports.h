/* How the system blocks of an STM32 talk to each other, whatever their revisions. */
#pragma once

#include "sim/core/device.h"

enum stm32_power_mode {
    STM32_POWER_RUN,
    STM32_POWER_STOP,
    STM32_POWER_DEBUG_STOP, /* stop, with the internal oscillator kept on for a debugger */
    STM32_POWER_STANDBY,
};

/* The resets that peripherals ask for. */
enum stm32_reset {
    STM32_RESET_IWDG,
    STM32_RESET_WWDG,
    STM32_RESET_LOW_POWER,
};

/* Inputs of a clock controller, besides the core's sleep. */
enum {
    STM32_RCC_INPUT_POWER_MODE, /* an stm32_power_mode */
    STM32_RCC_INPUT_FORCE_LSI,  /* the watchdog has started */
    STM32_RCC_INPUT_VOLTAGE,    /* the regulator's scale has changed */
    STM32_RCC_INPUT_RESET,      /* an stm32_reset */
};

/* Inputs of a power controller, besides the core's deep sleep. */
enum {
    STM32_PWR_INPUT_RTC,           /* the level of the RTC's wake-up request */
    STM32_PWR_INPUT_DEBUG_STOP,    /* whether clocks are to run on in stop mode */
    STM32_PWR_INPUT_RESET_ON_STOP, /* whether the option bytes put a reset in that mode's place */
    STM32_PWR_INPUT_RESET_ON_STANDBY,
};

/* Inputs of an EXTI. Below these, they are the levels of its lines that are no pins. */
enum {
    STM32_EXTI_INPUT_PORT = 32, /* and the 15 after it: the port of each line that is a pin */
};

/* The input of an independent watchdog. */
enum {
    STM32_IWDG_INPUT_START, /* as the option bytes demand */
};

/* The input of a flash controller. */
enum {
    STM32_FLASH_INPUT_HCLK, /* the bus clock has settled at a new rate */
};

/* The `family_ops` of a power controller. */
struct stm32_power_ops {
    bool (*backup_domain_writable)(const struct device *pwr);
    uint32_t (*max_hclk_hz)(const struct device *pwr);
};

static inline const struct stm32_power_ops *stm32_power_ops(const struct device *pwr)
{
    return pwr->model->family_ops;
}
