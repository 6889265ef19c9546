/* The memory map of the boards that random code runs on, shared with their handlers. */
#pragma once

#include <stdint.h>

/* The memories lie further apart than a branch reaches, so a wild one meets no code. */
enum {
    HANDLER_FLASH = 0x00000000,
    HANDLER_FLASH_BYTES = 0x2000,
    CODE_IN_FLASH = 0x08000000,
    CODE_IN_RAM = 0x10000000,
    CODE_BYTES = 0x4000,
    HANDLER_RAM = 0x20000000,
    HANDLER_RAM_BYTES = 0x1000,
    DATA = HANDLER_RAM + HANDLER_RAM_BYTES,
    DATA_BYTES = 0x3000,
    DATA_BIT_BAND = 0x22000000 + HANDLER_RAM_BYTES * 32,
    UNMAPPED = 0x30000000,

    /* The stacks grow down from about here, and accesses are aimed around a page boundary. */
    STACK_TOP = DATA + 0x800,
    DATA_AIM = DATA + 0x1000,

    /* The supervisor call that stops SysTick. */
    SVC_FINISH = 255,
};

/* What the handlers keep at HANDLER_RAM. */
struct tally {
    uint32_t ticks;
    uint32_t faults;
    uint32_t checksum; /* of where each exception struck, so that the state hash sees it */
};
