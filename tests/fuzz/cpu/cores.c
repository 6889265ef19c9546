/* The cores that random code runs on: each is alone on a board, with all eight priority bits as in
 * Unicorn. */
#include "subject.h"

#include "sim/cpu/arm/cortex_m.h"

enum {
    CLOCK_CORE = 1
};

static const struct memory_config memories[] = {
    {"handlers", MEMORY_FLASH, HANDLER_FLASH, HANDLER_FLASH_BYTES, .blank = 0xff},
    {"data", MEMORY_RAM, HANDLER_RAM, HANDLER_RAM_BYTES + DATA_BYTES, .blank = 0},
    {"code_in_flash", MEMORY_FLASH, CODE_IN_FLASH, CODE_BYTES, .blank = 0xff},
    {"code_in_ram", MEMORY_RAM, CODE_IN_RAM, CODE_BYTES, .blank = 0},
};

static const struct clock_config clocks[] = {
    [CLOCK_CORE] = {"core", .hz = 48000000},
};

static const struct cortex_m_config m0 = {ARM_V6M, .irq_count = 32, .priority_bits = 2};
static const struct cortex_m_config m3 = {ARM_V7M, .has_bit_band = true, .irq_count = 32,
                                          .priority_bits = 8};
static const struct cortex_m_config m4 = {ARM_V7EM, .has_fpu = true, .has_bit_band = true,
                                          .irq_count = 32, .priority_bits = 8};

#define BARE_BOARD(config, model, ...)                                   \
    static const struct device_config config##_devices[] = {             \
        CORTEX_M_DEVICES(&(config), NULL, NULL),                         \
        CORTEX_M_SYSTICK(&(config), CLOCK_CORE, NO_CLOCK), __VA_ARGS__}; \
    static const struct chip config##_chip = {                           \
        .name = #config,                                                 \
        .cpu = &(model),                                                 \
        .core_clock = CLOCK_CORE,                                        \
        .memories = memories,                                            \
        .memory_count = COUNT_OF(memories),                              \
        .clocks = clocks,                                                \
        .clock_count = COUNT_OF(clocks),                                 \
        .devices = config##_devices,                                     \
        .device_count = COUNT_OF(config##_devices),                      \
    };                                                                   \
    static const struct board config##_board = {#config, #config, .chip = &config##_chip}

BARE_BOARD(m0, cortex_m0_cpu, );
BARE_BOARD(m3, cortex_m3_cpu, CORTEX_M_DEBUG_DEVICES(CLOCK_CORE));
BARE_BOARD(m4, cortex_m4_cpu, CORTEX_M_DEBUG_DEVICES(CLOCK_CORE));

const struct core cores[CORE_COUNT] = {
    {"Cortex-M0", SET_V6M, &m0_board, FIRMWARE("random_handlers_m0")},
    {"Cortex-M3", SET_V7M, &m3_board, FIRMWARE("random_handlers_m3")},
    {"Cortex-M4F", SET_FP, &m4_board, FIRMWARE("random_handlers_m4f")},
};
