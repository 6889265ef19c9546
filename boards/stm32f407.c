/* The STM32F407VG in its 100-pin package (RM0090, DS8626). */
#include "boards/stm32f407.h"

#include "boards/stm32f407_dma.h"
#include "boards/stm32f407_pins.h"
#include "boards/stm32f407_timers.h"
#include "sim/cpu/arm/cortex_m.h"
#include "sim/devices/stm32/stm32.h"

/* clang-format off */

#define FLASH_BASE 0x08000000U
#define OPTIONS_BASE 0x1fffc000U

/* Memories are made of whole pages, so the one that holds the OTP area (0x1fff7800) and the
 * factory's words (0x1fff7a10) starts in the last 2 KiB of system memory. */
#define INFO_BASE 0x1fff7000U
#define INFO_WORD(address) [((address) - INFO_BASE) / 4]

/* The ADC's internal channels, and what the factory read on them with a reference of 3.3 V. */
#define VREFINT_MICROVOLTS 1210000
#define SENSOR_MICROVOLTS(celsius) (760000 + 2500 * ((celsius) - 25))
#define CALIBRATION(microvolts) ((uint32_t)((UINT64_C(4096) * (microvolts) + 1650000) / 3300000))

static const uint32_t info_contents[] = {
    [0 ... (0x1fff7a0c - INFO_BASE) / 4] = 0xffffffff,
    INFO_WORD(0x1fff7a10) = 0x002f0034, /* unique id: the place on the wafer, */
    INFO_WORD(0x1fff7a14) = 0x55434d07, /* the wafer and the lot */
    INFO_WORD(0x1fff7a18) = 0x4d524146,
    INFO_WORD(0x1fff7a1c) = 0xffffffff,
    INFO_WORD(0x1fff7a20) = 1024U << 16 | 0xffff, /* flash size in KiB */
    INFO_WORD(0x1fff7a24) = 0xffffffff,
    INFO_WORD(0x1fff7a28) = CALIBRATION(VREFINT_MICROVOLTS) << 16 | 0xffff,
    INFO_WORD(0x1fff7a2c) = CALIBRATION(SENSOR_MICROVOLTS(110)) << 16 |
                            CALIBRATION(SENSOR_MICROVOLTS(30)),
};

/* Each option halfword is followed by its complement: no read protection, no write protection. */
static const uint32_t option_contents[] = {0x5510aaef, 0x5510aaef, 0x0000ffff, 0x0000ffff};

static const struct memory_config memories[] = {
    {"FLASH", MEMORY_FLASH, FLASH_BASE, 1 * MIB, .blank = 0xff, .has_alias = true, .alias = 0,
     .controller = "FLASH", SECTORS({4, 16 * KIB}, {1, 64 * KIB}, {7, 128 * KIB})},
    {"SRAM", MEMORY_RAM, 0x20000000, .size = 128 * KIB},
    {"CCM", MEMORY_RAM, 0x10000000, 64 * KIB, .no_execute = true, .no_dma = true},
    {"BKPSRAM", MEMORY_RAM, 0x40024000, 4 * KIB, .no_execute = true, .controller = "PWR"},
    {"INFO", MEMORY_FLASH, INFO_BASE, 3 * KIB, .blank = 0xff, .controller = "FLASH",
     .contents = info_contents, .contents_size = sizeof(info_contents)},
    {"OPTIONS", MEMORY_FLASH, OPTIONS_BASE, sizeof(option_contents), .blank = 0xff,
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
    GATE(BKPSRAM, HCLK,   AHB1, 18, 18) \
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
#define GATE_BITS(id, source, bus, enable, reset) {CLOCK_##id, STM32_##bus, enable, reset},
#define GATE_CLOCK(id, source, bus, ...)                           \
    [CLOCK_##id] = {#id, .parent = STM32F4_##source, .off = true,  \
                    .gate = "RCC." #bus "ENR." #id "EN"},

enum {
    LAST_UNGATED_CLOCK = STM32F4_LAST_CLOCK,
    CLOCK_RTC_CALIBRATED,
    GATES(GATE_NUMBER)
};

static const struct clock_config clocks[] = {
    [STM32F4_HSI] = {"HSI", .hz = 16000000},
    [STM32F4_HSE] = {"HSE", .hz = 8000000, .off = true}, /* the Discovery's crystal */
    [STM32F4_LSI] = {"LSI", .hz = 32000, .off = true},
    [STM32F4_LSE] = {"LSE", .hz = 32768, .off = true},
    [STM32F4_PLL] = {"PLLCLK", .parent = STM32F4_HSI, .off = true},
    [STM32F4_PLL48] = {"PLL48CK", .parent = STM32F4_HSI, .off = true},
    [STM32F4_PLLI2S] = {"PLLI2SCLK", .parent = STM32F4_HSI, .off = true},
    [STM32F4_SYSCLK] = {"SYSCLK", .parent = STM32F4_HSI},
    [STM32F4_HCLK] = {"HCLK", .parent = STM32F4_SYSCLK},
    [STM32F4_HCLK_DIV8] = {"HCLK_DIV8", .parent = STM32F4_HCLK, .divider = 8},
    [STM32F4_PCLK1] = {"PCLK1", .parent = STM32F4_HCLK},
    [STM32F4_PCLK2] = {"PCLK2", .parent = STM32F4_HCLK},
    [STM32F4_TIMCLK1] = {"TIMCLK1", .parent = STM32F4_HCLK},
    [STM32F4_TIMCLK2] = {"TIMCLK2", .parent = STM32F4_HCLK},
    [STM32F4_MCO1] = {"MCO1", .parent = STM32F4_HSI, .off = true},
    [STM32F4_MCO2] = {"MCO2", .parent = STM32F4_SYSCLK, .off = true},
    [STM32F4_RTCCLK] = {"RTCCLK", .parent = STM32F4_LSI, .off = true},
    [CLOCK_RTC_CALIBRATED] = {"RTC_CALIBRATED", .parent = STM32F4_RTCCLK},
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

static const struct stm32_gate gates[] = {GATES(GATE_BITS)};

static const struct stm32_rcc_config rcc = {
    .gates = gates,
    .gate_count = COUNT_OF(gates),
    .hse_start_ps = 500 * PS_PER_US,
    .lse_start_ps = NEVER, /* the Discovery has the footprint, but no crystal */
    .hse_pin = STM32_PIN('H', 0),
    .max_pclk1_hz = 42000000,
    .max_pclk2_hz = 84000000,
};

static const struct stm32_pwr_config pwr = {
    .max_hclk_hz = {144000000, 168000000},
    .wake_up_pin = STM32_PIN('A', 0),
    .detector_line = 16,
};

static const struct stm32_flash_config flash = {
    .base = FLASH_BASE,
    .otp_base = 0x1fff7800,
    .options_base = OPTIONS_BASE,
    .small_sector_bytes = 16 * KIB,
    .hz_per_wait_state = 30000000,
};

/* The lines are the pins, PVD, RTC alarm, OTG_FS, Ethernet, OTG_HS, tamper and RTC wake-up. */
static const struct stm32_exti_config exti = {
    .lines = 0x7fffff,
    .output_lines = {1 << 0, 1 << 1, 1 << 2, 1 << 3, 1 << 4, 0x03e0, 0xfc00,
                     1 << 16, 1 << 17, 1 << 18, 1 << 19, 1 << 20, 1 << 21, 1 << 22},
};
#define EXTI_IRQS IRQ(6), IRQ(7), IRQ(8), IRQ(9), IRQ(10), IRQ(23), IRQ(40), \
                  IRQ(1), IRQ(41), IRQ(42), IRQ(62), IRQ(76), IRQ(2), IRQ(3)

static const struct stm32_rtc_config rtc = {
    .alarm_line = 17,
    .tamper_line = 21,
    .wake_up_line = 22,
    .pin = STM32_PIN('C', 13),
};

static const struct stm32_dbgmcu_config dbgmcu = {.id_code = 0x10076413};

static const struct stm32_usart_config usart = {.asynchronous_only = false};
static const struct stm32_usart_config uart = {.asynchronous_only = true};

static const struct stm32_timer_config advanced = {STM32_TIMER_ADVANCED, UINT16_MAX, 0};
static const struct stm32_timer_config general = {STM32_TIMER_GENERAL, UINT16_MAX, 0};
static const struct stm32_timer_config two_channels = {STM32_TIMER_2_CHANNELS, UINT16_MAX, 0};
static const struct stm32_timer_config one_channel = {STM32_TIMER_1_CHANNEL, UINT16_MAX, 0};
static const struct stm32_timer_config basic = {STM32_TIMER_BASIC, UINT16_MAX, 0};
static const struct stm32_timer_config tim2 = {STM32_TIMER_GENERAL, UINT32_MAX, 3 << 10};
static const struct stm32_timer_config tim5 = {STM32_TIMER_GENERAL, UINT32_MAX, 3 << 6};
static const struct stm32_timer_config tim11 = {STM32_TIMER_1_CHANNEL, UINT16_MAX, 3};

#define ADC_RATING .min_hz = 600000, .max_hz = 36000000
static const struct stm32_adc_config adc = {ADC_RATING};
static const struct stm32_adc_config adc1 = {
    ADC_RATING,
    .has_internal_channels = true,
    .sensor_microvolts = SENSOR_MICROVOLTS(0),
    .sensor_microvolts_per_degree = SENSOR_MICROVOLTS(1) - SENSOR_MICROVOLTS(0),
    .reference_microvolts = VREFINT_MICROVOLTS,
    .battery_divider = 2,
};

#define ROUTES(pins) .routes = (pins), .route_count = COUNT_OF(pins)
#define GPIO(id, port, base, mode, speed, pull)                                                \
    {#id, &stm32_gpio_v2, base, 0x400, .clocks = {CLOCK_##id},                                 \
     .parameters = &(const struct stm32_gpio_config){STM32_PIN(port, 0), mode, speed, pull}}
#define USART(id, base, config, irq, pins)                                                     \
    {#id, &stm32_usart_v2, base, 0x400, .clocks = {CLOCK_##id}, .irqs = {IRQ(irq)},            \
     ROUTES(pins), .parameters = &(config)}
#define TIMER(id, base, config, ...)                                                           \
    {#id, &stm32_timer_v1, base, 0x400, .clocks[0] = CLOCK_##id, .parameters = &(config),      \
     __VA_ARGS__}
#define ADC(id, base, config, pins)                                                            \
    {#id, &stm32_adc_v2, base, 0x100, .clocks = {CLOCK_##id}, .irqs = {IRQ(18)},               \
     .links = {"ADC_COMMON"}, ROUTES(pins), .parameters = &(config)}
#define BUS(id, model, base, pins, ...)                                                        \
    {#id, &(model), base, 0x400, .clocks = {CLOCK_##id}, .irqs = {__VA_ARGS__}, ROUTES(pins)}
#define UNMODELLED(id, base, size, clock) {#id, &unmodelled_block, base, size, .clocks = {clock}}

static const struct device_config devices[] = {
    CORTEX_M_DEVICES(&core, "PWR", "RCC"),
    CORTEX_M_SYSTICK(&core, STM32F4_HCLK, STM32F4_HCLK_DIV8),
    CORTEX_M_DEBUG_DEVICES(STM32F4_HCLK),

    {"RCC", &stm32_rcc_f4, 0x40023800, 0x400, .irqs = {IRQ(5)}, ROUTES(rcc_pins),
     .links = {"PWR", "FLASH", "RTC", "CPU"}, .parameters = &rcc},
    {"PWR", &stm32_pwr_f4, 0x40007000, 0x400, .clocks = {CLOCK_PWR, CLOCK_BKPSRAM},
     .links = {"RCC", "EXTI"}, .parameters = &pwr},
    {"FLASH", &stm32_flash_f4, 0x40023c00, 0x400, .irqs = {IRQ(4)}, .links = {"CPU", "PWR", "IWDG"},
     .parameters = &flash},
    {"EXTI", &stm32_exti_v1, 0x40013c00, 0x400, .irqs = {EXTI_IRQS}, .links = {"CPU"},
     .parameters = &exti},
    {"SYSCFG", &stm32_syscfg_f4, 0x40013800, 0x400, .clocks = {CLOCK_SYSCFG}, .links = {"EXTI"}},
    {"RTC", &stm32_rtc_v2, 0x40002800, 0x400, .clocks = {CLOCK_RTC_CALIBRATED, STM32F4_RTCCLK},
     .links = {"PWR", "EXTI"}, .parameters = &rtc},
    {"IWDG", &stm32_iwdg_v1, 0x40003000, 0x400, .clocks = {STM32F4_LSI}, .links = {"RCC"}},
    {"WWDG", &stm32_wwdg_v1, 0x40002c00, 0x400, .clocks = {CLOCK_WWDG}, .irqs = {IRQ(0)},
     .links = {"RCC"}},
    {"CRC", &stm32_crc_v1, 0x40023000, 0x400, .clocks = {CLOCK_CRC}, .links = {"CPU"}},
    {"RNG", &stm32_rng_v1, 0x50060800, 0x400, .clocks = {CLOCK_RNG, STM32F4_PLL48},
     .irqs = {IRQ(80)}},
    {"DBGMCU", &stm32_dbgmcu_f4, 0xe0042000, 0x400, .links = {"PWR"}, .parameters = &dbgmcu},

    {"DMA1", &stm32_dma_v2, 0x40026000, 0x400, .clocks = {CLOCK_DMA1}, .parameters = &dma1,
     .irqs = {IRQ(11), IRQ(12), IRQ(13), IRQ(14), IRQ(15), IRQ(16), IRQ(17), IRQ(47)}},
    {"DMA2", &stm32_dma_v2, 0x40026400, 0x400, .clocks = {CLOCK_DMA2}, .parameters = &dma2,
     .irqs = {IRQ(56), IRQ(57), IRQ(58), IRQ(59), IRQ(60), IRQ(68), IRQ(69), IRQ(70)}},

    /* The debug pins start in their alternate function. */
    GPIO(GPIOA, 'A', 0x40020000, 0xa8000000, 0x0c000000, 0x64000000),
    GPIO(GPIOB, 'B', 0x40020400, 0x00000280, 0x000000c0, 0x00000100),
    GPIO(GPIOC, 'C', 0x40020800, 0, 0, 0),
    GPIO(GPIOD, 'D', 0x40020c00, 0, 0, 0),
    GPIO(GPIOE, 'E', 0x40021000, 0, 0, 0),
    GPIO(GPIOF, 'F', 0x40021400, 0, 0, 0),
    GPIO(GPIOG, 'G', 0x40021800, 0, 0, 0),
    GPIO(GPIOH, 'H', 0x40021c00, 0, 0, 0),
    GPIO(GPIOI, 'I', 0x40022000, 0, 0, 0),

    USART(USART1, 0x40011000, usart, 37, usart1_pins),
    USART(USART2, 0x40004400, usart, 38, usart2_pins),
    USART(USART3, 0x40004800, usart, 39, usart3_pins),
    USART(UART4,  0x40004c00, uart,  52, uart4_pins),
    USART(UART5,  0x40005000, uart,  53, uart5_pins),
    USART(USART6, 0x40011400, usart, 71, usart6_pins),

    BUS(SPI1, stm32_spi_v2, 0x40013000, spi1_pins, IRQ(35)),
    BUS(SPI2, stm32_spi_v2, 0x40003800, spi2_pins, IRQ(36)),
    BUS(SPI3, stm32_spi_v2, 0x40003c00, spi3_pins, IRQ(51)),
    BUS(I2C1, stm32_i2c_v1, 0x40005400, i2c1_pins, IRQ(31), IRQ(32)),
    BUS(I2C2, stm32_i2c_v1, 0x40005800, i2c2_pins, IRQ(33), IRQ(34)),
    BUS(I2C3, stm32_i2c_v1, 0x40005c00, i2c3_pins, IRQ(72), IRQ(73)),

    TIMER(TIM1,  0x40010000, advanced,     ROUTES(tim1_pins),
          .irqs = {IRQ(24), IRQ(25), IRQ(26), IRQ(27)}),
    TIMER(TIM2,  0x40000000, tim2,         ROUTES(tim2_pins), .irqs = {IRQ(28)}),
    TIMER(TIM3,  0x40000400, general,      ROUTES(tim3_pins), .irqs = {IRQ(29)}),
    TIMER(TIM4,  0x40000800, general,      ROUTES(tim4_pins), .irqs = {IRQ(30)}),
    TIMER(TIM5,  0x40000c00, tim5,         ROUTES(tim5_pins), .irqs = {IRQ(50)},
          .clocks[1] = STM32F4_LSI, .clocks[2] = STM32F4_LSE),
    TIMER(TIM6,  0x40001000, basic,        .irqs = {IRQ(54)}),
    TIMER(TIM7,  0x40001400, basic,        .irqs = {IRQ(55)}),
    TIMER(TIM8,  0x40010400, advanced,     ROUTES(tim8_pins),
          .irqs = {IRQ(43), IRQ(44), IRQ(45), IRQ(46)}),
    TIMER(TIM9,  0x40014000, two_channels, ROUTES(tim9_pins), .irqs = {IRQ(24)}),
    TIMER(TIM10, 0x40014400, one_channel,  ROUTES(tim10_pins), .irqs = {IRQ(25)}),
    TIMER(TIM11, 0x40014800, tim11,        ROUTES(tim11_pins), .irqs = {IRQ(26)}),
    TIMER(TIM12, 0x40001800, two_channels, ROUTES(tim12_pins), .irqs = {IRQ(43)}),
    TIMER(TIM13, 0x40001c00, one_channel,  ROUTES(tim13_pins), .irqs = {IRQ(44)}),
    TIMER(TIM14, 0x40002000, one_channel,  ROUTES(tim14_pins), .irqs = {IRQ(45)}),

    ADC(ADC1, 0x40012000, adc1, adc12_pins),
    ADC(ADC2, 0x40012100, adc,  adc12_pins),
    ADC(ADC3, 0x40012200, adc,  adc3_pins),
    {"ADC_COMMON", &stm32_adc_common_v2, 0x40012300, 0x100, .links = {"ADC1", "ADC2", "ADC3"}},
    {"DAC", &stm32_dac_v2, 0x40007400, 0x400, .clocks = {CLOCK_DAC}, .irqs = {IRQ(54)},
     ROUTES(dac_pins)},

    UNMODELLED(BOOTLOADER, 0x1fff0000, 0x7000, NO_CLOCK),
    UNMODELLED(I2S2ext,    0x40003400, 0x400, CLOCK_SPI2),
    UNMODELLED(I2S3ext,    0x40004000, 0x400, CLOCK_SPI3),
    UNMODELLED(CAN1,       0x40006400, 0x400, CLOCK_CAN1),
    UNMODELLED(CAN2,       0x40006800, 0x400, CLOCK_CAN2),
    UNMODELLED(SDIO,       0x40012c00, 0x400, CLOCK_SDIO),
    UNMODELLED(ETH,        0x40028000, 0x1400, CLOCK_ETHMAC),
    UNMODELLED(OTG_HS,     0x40040000, 0x40000, CLOCK_OTGHS),
    UNMODELLED(OTG_FS,     0x50000000, 0x40000, CLOCK_OTGFS),
    UNMODELLED(DCMI,       0x50050000, 0x400, CLOCK_DCMI),
    UNMODELLED(FSMC,       0xa0000000, 0x1000, CLOCK_FSMC),
    UNMODELLED(ROM_TABLE,  0xe00ff000, 0x1000, NO_CLOCK),
};

/* clang-format on */

const struct chip chip_stm32f407vg = {
    .name = "STM32F407VG",
    .cpu = &cortex_m4_cpu,
    .core_clock = STM32F4_HCLK,
    .memories = memories,
    .memory_count = COUNT_OF(memories),
    .clocks = clocks,
    .clock_count = COUNT_OF(clocks),
    .devices = devices,
    .device_count = COUNT_OF(devices),
    .dma_routes = dma_routes,
    .dma_route_count = COUNT_OF(dma_routes),
    .trigger_routes = trigger_routes,
    .trigger_route_count = COUNT_OF(trigger_routes),
    .pin_names = pin_names,
    .pin_count = COUNT_OF(pin_names),
};
