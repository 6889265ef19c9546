/* The edges of each memory, and the words by which start-up code knows the chip. */
#include "tests/firmware/nordic/nrf.h"

#define FLASH_BYTES BY_CHIP(256 * 1024, 1024 * 1024)
#define RAM 0x20000000U
#define RAM_BYTES BY_CHIP(16 * 1024, 256 * 1024)
#define CODE_RAM 0x00800000U

static volatile bool faulted;
static volatile uint32_t variable;

/* Steps over the 16-bit instruction that faulted. */
__attribute__((used)) static void skip_instruction(uint32_t *frame)
{
    frame[6] += 2;
    faulted = true;
}

__attribute__((naked)) void HardFault_Handler(void)
{
    __asm__("mov r0, sp\n ldr r1, =skip_instruction\n bx r1");
}

static bool can_read(uint32_t address)
{
    faulted = false;
    __asm__ volatile("ldrb %0, [%0]" : "+l"(address) : : "memory");
    return !faulted;
}

static bool ends_at(uint32_t address)
{
    return can_read(address - 1) && !can_read(address);
}

static void check_identity(void)
{
    CHECK_EQ(NRF(FICR, FICR_CODEPAGESIZE) * NRF(FICR, FICR_CODESIZE), FLASH_BYTES);
    CHECK_EQ(REG32(0xf0000fe0) & 0xff, BY_CHIP(0x01, 0x08));
    CHECK_EQ(REG32(0xf0000fe4) & 0x0f, 0);
    if (IS_NRF52) {
        CHECK_EQ(NRF(FICR, 0x100), 0x52840);
        CHECK_EQ(NRF(FICR, 0x10c) * 1024, RAM_BYTES);
        CHECK_EQ(NRF(FICR, 0x130), 8);
    } else {
        CHECK_EQ(NRF(FICR, 0x034) * NRF(FICR, 0x038), RAM_BYTES);
    }
}

int main(void)
{
    CHECK(ends_at(FLASH_BYTES));
    CHECK(ends_at(RAM + RAM_BYTES));
    CHECK(!can_read(RAM - 1));
    CHECK(ends_at(UICR + BY_CHIP(0x400, 0x1000)));
    CHECK(!can_read(0x22000000)); /* no bit-band */
    CHECK(!can_read(0x42000000));
    CHECK_EQ(can_read(CODE_RAM), IS_NRF52);
    if (IS_NRF52) {
        CHECK(ends_at(CODE_RAM + RAM_BYTES));
        REG32((uint32_t)&variable - RAM + CODE_RAM) = 0x1234;
        CHECK_EQ(variable, 0x1234);
    }
    check_identity();
    return 0;
}
