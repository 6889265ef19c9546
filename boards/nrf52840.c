/* The nRF52840-QIAA, revision 2 (nRF52840 Product Specification 1.7). */
#include "boards/nrf_chips.h"
#include "sim/cpu/arm/cortex_m.h"

static const struct cortex_m_config core = {
    .architecture = ARM_V7EM,
    .has_fpu = true,
    .has_vtor = true,
    .resets_on_lockup = true,
    .cpuid = 0x410fc241,
    .irq_count = 48,
    .priority_bits = 3,
    .mpu_regions = 8,
    .systick_calibration = 0xc0000000, /* no reference clock, and no calibration */
};

static const struct memory_config memories[] = {
    {"FLASH", MEMORY_FLASH, 0x00000000, 1 * MIB, .blank = 0xff, .no_dma = true},
    {"RAM", MEMORY_RAM, 0x20000000, 256 * KIB, .has_alias = true, .alias = 0x00800000},
    {"FICR", MEMORY_ROM, 0x10000000, 4 * KIB, .blank = 0xff, .no_dma = true},
    {"UICR", MEMORY_FLASH, 0x10001000, 4 * KIB, .blank = 0xff, .no_dma = true},
};

enum {
    HCLK64M = 1,
    PCLK16M,
    LFCLK,
};

static const struct clock_config clocks[] = {
    [HCLK64M] = {"HCLK64M", .hz = 64000000},
    [PCLK16M] = {"PCLK16M", .parent = HCLK64M, .divider = 4},
    [LFCLK] = {"LFCLK", .hz = 32768, .off = true},
};

static const struct device_config devices[] = {
    CORTEX_M_DEVICES(&core, NULL),
    CORTEX_M_SYSTICK(&core, HCLK64M, NO_CLOCK),
    CORTEX_M_DEBUG_DEVICES(HCLK64M),
    {"CLOCK", &unmodelled_block, NRF_PERIPHERAL(0)},
    {"RADIO", &unmodelled_block, NRF_PERIPHERAL(1)},
    {"UARTE0", &unmodelled_block, NRF_PERIPHERAL(2)},
    {"TWI0", &unmodelled_block, NRF_PERIPHERAL(3)},
    {"TWI1", &unmodelled_block, NRF_PERIPHERAL(4)},
    {"NFCT", &unmodelled_block, NRF_PERIPHERAL(5)},
    {"GPIOTE", &unmodelled_block, NRF_PERIPHERAL(6)},
    {"SAADC", &unmodelled_block, NRF_PERIPHERAL(7)},
    {"TIMER0", &unmodelled_block, NRF_PERIPHERAL(8)},
    {"TIMER1", &unmodelled_block, NRF_PERIPHERAL(9)},
    {"TIMER2", &unmodelled_block, NRF_PERIPHERAL(10)},
    {"RTC0", &unmodelled_block, NRF_PERIPHERAL(11)},
    {"TEMP", &unmodelled_block, NRF_PERIPHERAL(12)},
    {"RNG", &unmodelled_block, NRF_PERIPHERAL(13)},
    {"ECB", &unmodelled_block, NRF_PERIPHERAL(14)},
    {"CCM", &unmodelled_block, NRF_PERIPHERAL(15)},
    {"WDT", &unmodelled_block, NRF_PERIPHERAL(16)},
    {"RTC1", &unmodelled_block, NRF_PERIPHERAL(17)},
    {"QDEC", &unmodelled_block, NRF_PERIPHERAL(18)},
    {"COMP", &unmodelled_block, NRF_PERIPHERAL(19)},
    {"EGU0", &unmodelled_block, NRF_PERIPHERAL(20)},
    {"EGU1", &unmodelled_block, NRF_PERIPHERAL(21)},
    {"EGU2", &unmodelled_block, NRF_PERIPHERAL(22)},
    {"EGU3", &unmodelled_block, NRF_PERIPHERAL(23)},
    {"EGU4", &unmodelled_block, NRF_PERIPHERAL(24)},
    {"EGU5", &unmodelled_block, NRF_PERIPHERAL(25)},
    {"TIMER3", &unmodelled_block, NRF_PERIPHERAL(26)},
    {"TIMER4", &unmodelled_block, NRF_PERIPHERAL(27)},
    {"PWM0", &unmodelled_block, NRF_PERIPHERAL(28)},
    {"PDM", &unmodelled_block, NRF_PERIPHERAL(29)},
    {"NVMC", &unmodelled_block, NRF_PERIPHERAL(30)},
    {"PPI", &unmodelled_block, NRF_PERIPHERAL(31)},
    {"MWU", &unmodelled_block, NRF_PERIPHERAL(32)},
    {"PWM1", &unmodelled_block, NRF_PERIPHERAL(33)},
    {"PWM2", &unmodelled_block, NRF_PERIPHERAL(34)},
    {"SPI2", &unmodelled_block, NRF_PERIPHERAL(35)},
    {"RTC2", &unmodelled_block, NRF_PERIPHERAL(36)},
    {"I2S", &unmodelled_block, NRF_PERIPHERAL(37)},
    {"FPU", &unmodelled_block, NRF_PERIPHERAL(38)},
    {"USBD", &unmodelled_block, NRF_PERIPHERAL(39)},
    {"UARTE1", &unmodelled_block, NRF_PERIPHERAL(40)},
    {"QSPI", &unmodelled_block, NRF_PERIPHERAL(41)},
    {"PWM3", &unmodelled_block, NRF_PERIPHERAL(45)},
    {"SPIM3", &unmodelled_block, NRF_PERIPHERAL(47)},
    {"GPIO", &unmodelled_block, 0x50000000, 0x1000, .parameters = NULL},
    {"CRYPTOCELL", &unmodelled_block, 0x5002a000, 0x2000, .irqs = {IRQ(42)}},
    {"ROMTABLE", &unmodelled_block, 0xf0000000, 0x1000, .parameters = NULL},
};

/* clang-format off */
static const char *const pin_names[] = {
    NRF_PORT0_PIN_NAMES, "P0_31",
    "P1_00", "P1_01", "P1_02", "P1_03", "P1_04", "P1_05", "P1_06", "P1_07",
    "P1_08", "P1_09", "P1_10", "P1_11", "P1_12", "P1_13", "P1_14", "P1_15",
};
/* clang-format on */

const struct chip chip_nrf52840 = {
    .name = "nRF52840",
    .cpu = &cortex_m4_cpu,
    .core_clock = HCLK64M,
    .memories = memories,
    .memory_count = COUNT_OF(memories),
    .clocks = clocks,
    .clock_count = COUNT_OF(clocks),
    .devices = devices,
    .device_count = COUNT_OF(devices),
    .pin_names = pin_names,
    .pin_count = COUNT_OF(pin_names),
};
