/* NVMC: programming and erasing, from flash and from RAM; and UICR across a reset. */
#include "tests/firmware/nordic/nrf.h"

#define PAGE 0x30000U
#define PAGE_BYTES BY_CHIP(1024U, 4096U)
#define WRITE_US BY_CHIP(46, 41)
#define ERASE_US BY_CHIP(22300, 85000)

/* The linker puts this in UICR's second customer word. */
__attribute__((section(".uicr"))) static const volatile uint32_t loaded_word = 0x12345678;

/* Returns how often it saw the controller busy. */
IN_RAM static uint32_t erase_from_ram(void)
{
    uint32_t polls = 0;
    NRF(NVMC, NVMC_ERASEPAGE) = PAGE;
    while (NRF(NVMC, NVMC_READY) == 0) {
        polls++;
    }
    return polls;
}

static void check_programming(void)
{
    CHECK_EQ(REG32(PAGE), 0xffffffff);
    NRF(NVMC, NVMC_CONFIG) = NVMC_WRITE;
    stopwatch_start();
    REG32(PAGE) = 0xffff1234;
    CHECK_ELAPSED(WRITE_US);
    CHECK_EQ(NRF(NVMC, NVMC_READY), 1);
    REG32(PAGE) = 0xabcdffff;
    CHECK_EQ(REG32(PAGE), 0xabcd1234);
    REG32(PAGE - 4) = 1;
    REG32(PAGE + PAGE_BYTES - 4) = 2;
    REG32(PAGE + PAGE_BYTES) = 3;
}

static void check_erasing(void)
{
    NRF(NVMC, NVMC_CONFIG) = NVMC_ERASE;
    stopwatch_start();
    NRF(NVMC, NVMC_ERASEPAGE) = PAGE;
    CHECK_ELAPSED(ERASE_US);
    CHECK_EQ(REG32(PAGE - 4), 1);
    CHECK_EQ(REG32(PAGE), 0xffffffff);
    CHECK_EQ(REG32(PAGE + PAGE_BYTES - 4), 0xffffffff);
    CHECK_EQ(REG32(PAGE + PAGE_BYTES), 3);

    stopwatch_start();
    CHECK(erase_from_ram() > 1000);
    CHECK_ELAPSED(ERASE_US);
}

/* Each part is 10 ms of the 85. */
static void check_partial_erasing(void)
{
    for (unsigned parts = 0; parts < 9; parts++) {
        CHECK_EQ(REG32(PAGE + PAGE_BYTES), 3);
        NRF(NVMC, NVMC_ERASEPAGEPARTIAL) = PAGE + PAGE_BYTES;
    }
    CHECK_EQ(REG32(PAGE + PAGE_BYTES), 0xffffffff);
}

int main(void)
{
    /* As Nordic's start-up code does. */
    if (NRF(UICR, UICR_CUSTOMER) == 0xffffffff) {
        CHECK_EQ(NRF(POWER, POWER_RESETREAS), 0);
        NRF(NVMC, NVMC_CONFIG) = NVMC_WRITE;
        NRF(UICR, UICR_CUSTOMER) = 18;
        system_reset();
    }
    CHECK_EQ(NRF(UICR, UICR_CUSTOMER), 18);
    CHECK_EQ(&loaded_word, UICR + NTH(UICR_CUSTOMER, 1));
    CHECK_EQ(loaded_word, 0x12345678);
    CHECK_EQ(NRF(NVMC, NVMC_CONFIG), 0);

    check_programming();
    check_erasing();
    if (IS_NRF52) {
        check_partial_erasing();
    }
    NRF(NVMC, NVMC_ERASEUICR) = 1;
    CHECK_EQ(NRF(UICR, UICR_CUSTOMER), 0xffffffff);
    return 0;
}
