/* Cortex-M cores, as chip tables use them. */
#pragma once

#include "sim/core/cpu.h"
#include "sim/core/cpu_lines.h"
#include "sim/core/device.h"
#include "sim/cpu/semihosting.h"

enum arm_architecture {
    ARM_V6M,
    ARM_V7M,
    ARM_V7EM,
};

/* The choices that a chip's maker has made: the parameters of each device below. */
struct cortex_m_config {
    enum arm_architecture architecture;
    bool has_fpu; /* FPv4-SP */
    bool has_vtor;
    bool has_bit_band;
    bool resets_on_lockup;
    uint32_t cpuid;
    uint8_t irq_count; /* at most 240 */
    uint8_t priority_bits;
    uint8_t mpu_regions; /* 0 or 8 */
    uint32_t systick_calibration;
};

extern const struct cpu_model cortex_m0_cpu;
extern const struct cpu_model cortex_m3_cpu;
extern const struct cpu_model cortex_m4_cpu;

extern const struct device_model cortex_m_core;
extern const struct device_model cortex_m_nvic;
extern const struct device_model cortex_m_scb;
extern const struct device_model cortex_m_mpu;
extern const struct device_model cortex_m_systick;
extern const struct device_model cortex_m_dwt;
extern const struct device_model cortex_m_debug;
extern const struct device_model cortex_m_itm;
extern const struct device_model cortex_m_tpiu;

/* The first entries of every Cortex-M chip's devices. Where ranges overlap, the bus takes the
 * smallest, so the SCB spans the whole system control space. `power` names the device that hears
 * of deep sleep, and `clocks` the one that hears of any sleep. Either may be NULL. */
/* clang-format off */
#define CORTEX_M_DEVICES(config, power, clocks)                                            \
    {"CPU", &cortex_m_core, .links = {power, clocks}, .parameters = (config)},             \
    {"NVIC", &cortex_m_nvic, 0xe000e100, 0x400, .parameters = (config)},                   \
    {"SCB", &cortex_m_scb, 0xe000e000, 0x1000, .parameters = (config)},                    \
    {"MPU", &cortex_m_mpu, 0xe000ed90, 0x30, .parameters = (config)},                      \
    {"SEMIHOSTING", &semihosting, .parameters = NULL}

/* `reference_clock` is what CLKSOURCE = 0 selects, or NO_CLOCK. */
#define CORTEX_M_SYSTICK(config, core_clock, reference_clock)                              \
    {"SysTick", &cortex_m_systick, 0xe000e010, 0x10,                                       \
     .clocks = {core_clock, reference_clock}, .links = {"CPU"}, .parameters = (config)}

/* The debug and trace blocks of an ARMv7-M core. */
#define CORTEX_M_DEBUG_DEVICES(core_clock)                                                 \
    {"CoreDebug", &cortex_m_debug, 0xe000edf0, 0x10, .links = {"DWT", "ITM"}},             \
    {"DWT", &cortex_m_dwt, 0xe0001000, 0x1000, .clocks = {core_clock}},                    \
    {"ITM", &cortex_m_itm, 0xe0000000, 0x1000, .parameters = NULL},                        \
    {"FPB", &unmodelled_block, 0xe0002000, 0x1000, .parameters = NULL},                    \
    {"TPIU", &cortex_m_tpiu, 0xe0040000, 0x1000, .parameters = NULL},                      \
    {"ETM", &unmodelled_block, 0xe0041000, 0x1000, .parameters = NULL}
/* clang-format on */
