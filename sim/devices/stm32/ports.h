/* How the system blocks of an STM32 talk to each other, whatever their revisions. */
#pragma once

#include "sim/core/device.h"

enum stm32_power_mode {
    STM32_POWER_RUN,
    STM32_POWER_STOP,
    STM32_POWER_DEBUG_STOP, /* stop, with the internal oscillator kept on for a debugger */
    STM32_POWER_STANDBY,
};

/* Inputs of a clock controller. */
enum {
    STM32_RCC_INPUT_POWER_MODE, /* an stm32_power_mode */
    STM32_RCC_INPUT_FORCE_LSI,  /* the watchdog has started */
    STM32_RCC_INPUT_VOLTAGE,    /* the regulator's scale has changed */
};

/* Inputs of a power controller, besides the core's deep sleep. */
enum {
    STM32_PWR_INPUT_RTC,        /* the level of the RTC's wake-up request */
    STM32_PWR_INPUT_DEBUG_STOP, /* whether clocks are to run on in stop mode */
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
