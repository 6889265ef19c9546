/* Probes the edges of every memory, and reads the factory's words. */
#include "tests/firmware/stm32/chip.h"

static volatile bool faulted;

/* Steps over the 32-bit load that faulted. */
__attribute__((used)) static void skip_load(uint32_t *frame)
{
    faulted = true;
    frame[6] += 4;
}

__attribute__((naked)) void HardFault_Handler(void)
{
    __asm__ volatile("mov r0, sp\n b skip_load");
}

static bool exists(uint32_t address)
{
    faulted = false;
    __asm__ volatile("ldrb.w r0, [%0]" : : "r"(address) : "r0", "memory");
    return !faulted;
}

static void check_edges(uint32_t base, uint32_t size)
{
    CHECK(exists(base));
    CHECK(exists(base + size - 1));
    CHECK(!exists(base + size));
}

static void check_ram(uint32_t address)
{
    uint32_t old = REG32(address);
    REG32(address) = ~old;
    uint32_t stored = REG32(address);
    REG32(address) = old;
    CHECK_EQ(stored, ~old);
}

int main(void)
{
    REG32(RCC_AHB1ENR) |= BKPSRAMEN;
    REG32(RCC_APB1ENR) |= PWREN;
    REG32(PWR_CR) |= DBP;

    check_edges(0, 1024 * 1024);
    check_edges(0x08000000, 1024 * 1024);
    check_edges(0x10000000, 64 * 1024);
    check_edges(0x20000000, 128 * 1024);
    check_edges(BACKUP_SRAM, 4 * 1024);
    check_edges(OPTION_BYTES, 16);
    CHECK(!exists(0x07ffffff));
    CHECK(!exists(0x0fffffff));
    CHECK(!exists(0x1ffeffff));
    CHECK(!exists(0x1fffffff));
    CHECK(exists(0x1fff0000));
    check_ram(0x1000fffc);
    check_ram(0x2001c000);
    check_ram(BACKUP_SRAM + 0xffc);

    for (uint32_t offset = 0x1000; offset > 0x10; offset /= 2) {
        CHECK_EQ(REG32(0x08000000 + offset), REG32(offset));
    }
    CHECK_EQ(REG32(0x080ffffc), 0xffffffff);
    CHECK_EQ(REG32(OTP), 0xffffffff);
    CHECK_EQ(REG32(OTP_LOCKS + 12), 0xffffffff);
    CHECK(REG32(0x1fff7a10) != 0 && REG32(0x1fff7a10) != 0xffffffff); /* the unique id */
    CHECK_EQ(REG16(0x1fff7a22), 1024);
    CHECK_RANGE(REG16(0x1fff7a2a), 1464, 1539); /* VREFINT, from 1.18 to 1.24 V */
    CHECK(REG16(0x1fff7a2c) < REG16(0x1fff7a2e));
    CHECK_EQ(REG8(OPTION_BYTES + 1), 0xaa);
    CHECK_EQ(REG32(DBGMCU_IDCODE) & 0xfff, 0x413);
    return 0;
}
