/* The STM32F407VG in its 100-pin package (RM0090, DS8626). */
#include "boards/stm32f407.h"

#include "sim/cpu/arm/cortex_m.h"
#include "sim/devices/stm32/stm32.h"

/* clang-format off */

/* Memories are made of whole pages, so the one that holds the OTP area (0x1fff7800) and the
 * factory's words (0x1fff7a10) starts in the last 2 KiB of system memory. */
#define INFO_BASE 0x1fff7000U
#define INFO_WORD(address) [((address) - INFO_BASE) / 4]

static const uint32_t info_contents[] = {
    [0 ... (0x1fff7a0c - INFO_BASE) / 4] = 0xffffffff,
    INFO_WORD(0x1fff7a10) = 0x002f0034, /* unique id: the place on the wafer, */
    INFO_WORD(0x1fff7a14) = 0x55434d07, /* the wafer and the lot */
    INFO_WORD(0x1fff7a18) = 0x4d524146,
    INFO_WORD(0x1fff7a1c) = 0xffffffff,
    INFO_WORD(0x1fff7a20) = 1024U << 16 | 0xffff, /* flash size in KiB */
    INFO_WORD(0x1fff7a24) = 0xffffffff,
    INFO_WORD(0x1fff7a28) = 1502U << 16 | 0xffff, /* VREFINT_CAL: 1.21 V of 3.3 V */
    INFO_WORD(0x1fff7a2c) = 1207U << 16 | 959,    /* TS_CAL2 (110 C) and TS_CAL1 (30 C) */
};

/* Each option halfword is followed by its complement: no read protection, no write protection. */
static const uint32_t option_contents[] = {0x5510aaef, 0x5510aaef, 0x0000ffff, 0x0000ffff};

static const struct memory_config memories[] = {
    {"FLASH", MEMORY_FLASH, 0x08000000, 1 * MIB, .blank = 0xff, .has_alias = true, .alias = 0,
     .controller = "FLASH"},
    {"SRAM", MEMORY_RAM, 0x20000000, .size = 128 * KIB},
    {"CCM", MEMORY_RAM, 0x10000000, 64 * KIB, .no_execute = true, .no_dma = true},
    {"BKPSRAM", MEMORY_RAM, 0x40024000, 4 * KIB, .no_execute = true},
    {"INFO", MEMORY_FLASH, INFO_BASE, 3 * KIB, .blank = 0xff, .controller = "FLASH",
     .contents = info_contents, .contents_size = sizeof(info_contents)},
    {"OPTIONS", MEMORY_FLASH, 0x1fffc000, sizeof(option_contents), .blank = 0xff,
     .controller = "FLASH", .contents = option_contents, .contents_size = sizeof(option_contents)},
};

/* Each peripheral's clock: its parent, its RCC register, its enable bit and its reset bit. */
#define GATES(GATE)                     \
    GATE(GPIOA,  HCLK,    AHB1,  0,  0) \
    GATE(GPIOB,  HCLK,    AHB1,  1,  1) \
    GATE(GPIOC,  HCLK,    AHB1,  2,  2) \
    GATE(GPIOD,  HCLK,    AHB1,  3,  3) \
    GATE(GPIOE,  HCLK,    AHB1,  4,  4) \
    GATE(GPIOF,  HCLK,    AHB1,  5,  5) \
    GATE(GPIOG,  HCLK,    AHB1,  6,  6) \
    GATE(GPIOH,  HCLK,    AHB1,  7,  7) \
    GATE(GPIOI,  HCLK,    AHB1,  8,  8) \
    GATE(CRC,    HCLK,    AHB1, 12, 12) \
    GATE(DMA1,   HCLK,    AHB1, 21, 21) \
    GATE(DMA2,   HCLK,    AHB1, 22, 22) \
    GATE(ETHMAC, HCLK,    AHB1, 25, 25) \
    GATE(OTGHS,  HCLK,    AHB1, 29, 29) \
    GATE(DCMI,   HCLK,    AHB2,  0,  0) \
    GATE(RNG,    HCLK,    AHB2,  6,  6) \
    GATE(OTGFS,  HCLK,    AHB2,  7,  7) \
    GATE(FSMC,   HCLK,    AHB3,  0,  0) \
    GATE(TIM2,   TIMCLK1, APB1,  0,  0) \
    GATE(TIM3,   TIMCLK1, APB1,  1,  1) \
    GATE(TIM4,   TIMCLK1, APB1,  2,  2) \
    GATE(TIM5,   TIMCLK1, APB1,  3,  3) \
    GATE(TIM6,   TIMCLK1, APB1,  4,  4) \
    GATE(TIM7,   TIMCLK1, APB1,  5,  5) \
    GATE(TIM12,  TIMCLK1, APB1,  6,  6) \
    GATE(TIM13,  TIMCLK1, APB1,  7,  7) \
    GATE(TIM14,  TIMCLK1, APB1,  8,  8) \
    GATE(WWDG,   PCLK1,   APB1, 11, 11) \
    GATE(SPI2,   PCLK1,   APB1, 14, 14) \
    GATE(SPI3,   PCLK1,   APB1, 15, 15) \
    GATE(USART2, PCLK1,   APB1, 17, 17) \
    GATE(USART3, PCLK1,   APB1, 18, 18) \
    GATE(UART4,  PCLK1,   APB1, 19, 19) \
    GATE(UART5,  PCLK1,   APB1, 20, 20) \
    GATE(I2C1,   PCLK1,   APB1, 21, 21) \
    GATE(I2C2,   PCLK1,   APB1, 22, 22) \
    GATE(I2C3,   PCLK1,   APB1, 23, 23) \
    GATE(CAN1,   PCLK1,   APB1, 25, 25) \
    GATE(CAN2,   PCLK1,   APB1, 26, 26) \
    GATE(PWR,    PCLK1,   APB1, 28, 28) \
    GATE(DAC,    PCLK1,   APB1, 29, 29) \
    GATE(TIM1,   TIMCLK2, APB2,  0,  0) \
    GATE(TIM8,   TIMCLK2, APB2,  1,  1) \
    GATE(USART1, PCLK2,   APB2,  4,  4) \
    GATE(USART6, PCLK2,   APB2,  5,  5) \
    GATE(ADC1,   PCLK2,   APB2,  8,  8) \
    GATE(ADC2,   PCLK2,   APB2,  9,  8) \
    GATE(ADC3,   PCLK2,   APB2, 10,  8) \
    GATE(SDIO,   PCLK2,   APB2, 11, 11) \
    GATE(SPI1,   PCLK2,   APB2, 12, 12) \
    GATE(SYSCFG, PCLK2,   APB2, 14, 14) \
    GATE(TIM9,   TIMCLK2, APB2, 16, 16) \
    GATE(TIM10,  TIMCLK2, APB2, 17, 17) \
    GATE(TIM11,  TIMCLK2, APB2, 18, 18)

#define GATE_NUMBER(id, ...) CLOCK_##id,
#define GATE_CLOCK(id, source, bus, ...) \
    [CLOCK_##id] = {#id, .parent = CLOCK_##source, .off = true, .gate = "RCC." #bus "ENR." #id "EN"},

enum {
    CLOCK_HSI = 1, CLOCK_HSE, CLOCK_LSI, CLOCK_LSE,
    CLOCK_PLL, CLOCK_PLL48, CLOCK_PLLI2S,
    CLOCK_SYSCLK, CLOCK_HCLK, CLOCK_HCLK_DIV8,
    CLOCK_PCLK1, CLOCK_PCLK2, CLOCK_TIMCLK1, CLOCK_TIMCLK2, CLOCK_RTC,
    GATES(GATE_NUMBER)
};

static const struct clock_config clocks[] = {
    [CLOCK_HSI] = {"HSI", .hz = 16000000},
    [CLOCK_HSE] = {"HSE", .hz = 8000000, .off = true},
    [CLOCK_LSI] = {"LSI", .hz = 32000, .off = true},
    [CLOCK_LSE] = {"LSE", .hz = 32768, .off = true},
    [CLOCK_PLL] = {"PLLCLK", .parent = CLOCK_HSI, .off = true},
    [CLOCK_PLL48] = {"PLL48CK", .parent = CLOCK_HSI, .off = true},
    [CLOCK_PLLI2S] = {"PLLI2SCLK", .parent = CLOCK_HSI, .off = true},
    [CLOCK_SYSCLK] = {"SYSCLK", .parent = CLOCK_HSI},
    [CLOCK_HCLK] = {"HCLK", .parent = CLOCK_SYSCLK},
    [CLOCK_HCLK_DIV8] = {"HCLK_DIV8", .parent = CLOCK_HCLK, .divider = 8},
    [CLOCK_PCLK1] = {"PCLK1", .parent = CLOCK_HCLK},
    [CLOCK_PCLK2] = {"PCLK2", .parent = CLOCK_HCLK},
    [CLOCK_TIMCLK1] = {"TIMCLK1", .parent = CLOCK_HCLK},
    [CLOCK_TIMCLK2] = {"TIMCLK2", .parent = CLOCK_HCLK},
    [CLOCK_RTC] = {"RTCCLK", .parent = CLOCK_LSI, .off = true},
    GATES(GATE_CLOCK)
};

static const struct cortex_m_config core = {
    .architecture = ARM_V7EM,
    .has_fpu = true,
    .has_vtor = true,
    .has_bit_band = true,
    .cpuid = 0x410fc241,
    .irq_count = 82,
    .priority_bits = 4,
    .mpu_regions = 8,
    .systick_calibration = 0x4000493e,
};

#define UNMODELLED(id, base, size, clock) {#id, &unmodelled_block, base, size, .clocks = {clock}}

static const struct device_config devices[] = {
    CORTEX_M_DEVICES(&core, NULL),
    CORTEX_M_SYSTICK(&core, CLOCK_HCLK, CLOCK_HCLK_DIV8),
    CORTEX_M_DEBUG_DEVICES(CLOCK_HCLK),

    UNMODELLED(RCC,        0x40023800, 0x400, NO_CLOCK),
    UNMODELLED(FLASH,      0x40023c00, 0x400, NO_CLOCK),
    UNMODELLED(PWR,        0x40007000, 0x400, NO_CLOCK),
    UNMODELLED(SYSCFG,     0x40013800, 0x400, NO_CLOCK),
    UNMODELLED(EXTI,       0x40013c00, 0x400, NO_CLOCK),
    UNMODELLED(RTC,        0x40002800, 0x400, NO_CLOCK),
    UNMODELLED(IWDG,       0x40003000, 0x400, NO_CLOCK),
    UNMODELLED(DBGMCU,     0xe0042000, 0x400, NO_CLOCK),
    UNMODELLED(USART1,     0x40011000, 0x400, NO_CLOCK),
    UNMODELLED(USART2,     0x40004400, 0x400, NO_CLOCK),
    UNMODELLED(USART3,     0x40004800, 0x400, NO_CLOCK),
    UNMODELLED(UART4,      0x40004c00, 0x400, NO_CLOCK),
    UNMODELLED(UART5,      0x40005000, 0x400, NO_CLOCK),
    UNMODELLED(USART6,     0x40011400, 0x400, NO_CLOCK),
    UNMODELLED(GPIOA,      0x40020000, 0x400, NO_CLOCK),
    UNMODELLED(GPIOB,      0x40020400, 0x400, NO_CLOCK),
    UNMODELLED(GPIOC,      0x40020800, 0x400, NO_CLOCK),
    UNMODELLED(GPIOD,      0x40020c00, 0x400, NO_CLOCK),
    UNMODELLED(GPIOE,      0x40021000, 0x400, NO_CLOCK),
    UNMODELLED(GPIOF,      0x40021400, 0x400, NO_CLOCK),
    UNMODELLED(GPIOG,      0x40021800, 0x400, NO_CLOCK),
    UNMODELLED(GPIOH,      0x40021c00, 0x400, NO_CLOCK),
    UNMODELLED(GPIOI,      0x40022000, 0x400, NO_CLOCK),
    UNMODELLED(TIM2,       0x40000000, 0x400, NO_CLOCK),
    UNMODELLED(TIM3,       0x40000400, 0x400, NO_CLOCK),
    UNMODELLED(TIM4,       0x40000800, 0x400, NO_CLOCK),
    UNMODELLED(TIM5,       0x40000c00, 0x400, NO_CLOCK),
    UNMODELLED(TIM6,       0x40001000, 0x400, NO_CLOCK),
    UNMODELLED(TIM7,       0x40001400, 0x400, NO_CLOCK),
    UNMODELLED(TIM12,      0x40001800, 0x400, NO_CLOCK),
    UNMODELLED(TIM13,      0x40001c00, 0x400, NO_CLOCK),
    UNMODELLED(TIM14,      0x40002000, 0x400, NO_CLOCK),
    UNMODELLED(TIM1,       0x40010000, 0x400, NO_CLOCK),
    UNMODELLED(TIM8,       0x40010400, 0x400, NO_CLOCK),
    UNMODELLED(TIM9,       0x40014000, 0x400, NO_CLOCK),
    UNMODELLED(TIM10,      0x40014400, 0x400, NO_CLOCK),
    UNMODELLED(TIM11,      0x40014800, 0x400, NO_CLOCK),

    UNMODELLED(BOOTLOADER, 0x1fff0000, 0x7000, NO_CLOCK),
    UNMODELLED(WWDG,       0x40002c00, 0x400, CLOCK_WWDG),
    UNMODELLED(I2S2ext,    0x40003400, 0x400, CLOCK_SPI2),
    UNMODELLED(SPI2,       0x40003800, 0x400, CLOCK_SPI2),
    UNMODELLED(SPI3,       0x40003c00, 0x400, CLOCK_SPI3),
    UNMODELLED(I2S3ext,    0x40004000, 0x400, CLOCK_SPI3),
    UNMODELLED(I2C1,       0x40005400, 0x400, CLOCK_I2C1),
    UNMODELLED(I2C2,       0x40005800, 0x400, CLOCK_I2C2),
    UNMODELLED(I2C3,       0x40005c00, 0x400, CLOCK_I2C3),
    UNMODELLED(CAN1,       0x40006400, 0x400, CLOCK_CAN1),
    UNMODELLED(CAN2,       0x40006800, 0x400, CLOCK_CAN2),
    UNMODELLED(DAC,        0x40007400, 0x400, CLOCK_DAC),
    UNMODELLED(ADC1,       0x40012000, 0x100, CLOCK_ADC1),
    UNMODELLED(ADC2,       0x40012100, 0x100, CLOCK_ADC2),
    UNMODELLED(ADC3,       0x40012200, 0x100, CLOCK_ADC3),
    UNMODELLED(ADC_COMMON, 0x40012300, 0x100, NO_CLOCK),
    UNMODELLED(SDIO,       0x40012c00, 0x400, CLOCK_SDIO),
    UNMODELLED(SPI1,       0x40013000, 0x400, CLOCK_SPI1),
    UNMODELLED(CRC,        0x40023000, 0x400, CLOCK_CRC),
    UNMODELLED(DMA1,       0x40026000, 0x400, CLOCK_DMA1),
    UNMODELLED(DMA2,       0x40026400, 0x400, CLOCK_DMA2),
    UNMODELLED(ETH,        0x40028000, 0x1400, CLOCK_ETHMAC),
    UNMODELLED(OTG_HS,     0x40040000, 0x40000, CLOCK_OTGHS),
    UNMODELLED(OTG_FS,     0x50000000, 0x40000, CLOCK_OTGFS),
    UNMODELLED(DCMI,       0x50050000, 0x400, CLOCK_DCMI),
    UNMODELLED(RNG,        0x50060800, 0x400, CLOCK_RNG),
    UNMODELLED(FSMC,       0xa0000000, 0x1000, CLOCK_FSMC),
    UNMODELLED(ROM_TABLE,  0xe00ff000, 0x1000, NO_CLOCK),
};

#define PORT_PINS(port)                                                                  \
    port "0", port "1", port "2", port "3", port "4", port "5", port "6", port "7",      \
    port "8", port "9", port "10", port "11", port "12", port "13", port "14", port "15"

static const char *const pin_names[] = {
    PORT_PINS("PA"), PORT_PINS("PB"), PORT_PINS("PC"), PORT_PINS("PD"), PORT_PINS("PE"),
    [STM32_PIN('H', 0)] = "PH0", "PH1",
};

/* clang-format on */

const struct chip chip_stm32f407vg = {
    .name = "STM32F407VG",
    .cpu = &cortex_m4_cpu,
    .core_clock = CLOCK_HCLK,
    .memories = memories,
    .memory_count = COUNT_OF(memories),
    .clocks = clocks,
    .clock_count = COUNT_OF(clocks),
    .devices = devices,
    .device_count = COUNT_OF(devices),
    .pin_names = pin_names,
    .pin_count = COUNT_OF(pin_names),
};
