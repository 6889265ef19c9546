/* When CYCCNT counts, what outlasts a reset, and what firmware sees of a debugger. */
#include "registers.h"
#include "runtime.h"

#define RCC_CFGR REG32(0x40023808)
#define CFGR_AHB_DIVIDE_BY_4 (9 << 4)
#define SYS_CLOCK 0x10

/* Ten more instructions of one cycle each take ten more cycles. */
static uint32_t cycles_of_ten_instructions(void)
{
    uint32_t first = 0;
    uint32_t second = 0;
    uint32_t third = 0;
    __asm__ volatile("ldr %0, [%3]\n adds r3, #1\n ldr %1, [%3]\n"
                     ".rept 11\n adds r3, #1\n .endr\n ldr %2, [%3]"
                     : "=&r"(first), "=&r"(second), "=&r"(third)
                     : "r"(DWT_CYCCNT)
                     : "r3", "cc");
    return (third - second) - (second - first);
}

static bool is_counting(void)
{
    uint32_t before = REG32(DWT_CYCCNT);
    return REG32(DWT_CYCCNT) != before;
}

static uint32_t cycles_at_next_centisecond(void)
{
    uint32_t now = semihost_call(SYS_CLOCK, NULL);
    while (semihost_call(SYS_CLOCK, NULL) == now) {
    }
    return REG32(DWT_CYCCNT);
}

static uint32_t cycles_in_10_ms(void)
{
    uint32_t start = cycles_at_next_centisecond();
    return cycles_at_next_centisecond() - start;
}

static void check_enables(void)
{
    REG32(DWT_LAR) = 0xc5acce55;
    REG32(DWT_CTRL) |= CTRL_CYCCNTENA;
    CHECK_EQ(REG32(DWT_CYCCNT), 0);
    REG32(DEMCR) = DEMCR_TRCENA;
    CHECK_EQ(cycles_of_ten_instructions(), 10);
    REG32(DEMCR) = 0;
    CHECK(!is_counting());
    CHECK_RANGE(REG32(DWT_CYCCNT), 10, 200);
    REG32(DEMCR) = DEMCR_TRCENA;
    REG32(DWT_CTRL) &= ~CTRL_CYCCNTENA;
    CHECK(!is_counting());
    REG32(DWT_CYCCNT) = UINT32_MAX;
    REG32(DWT_CTRL) |= CTRL_CYCCNTENA;
    CHECK_RANGE(REG32(DWT_CYCCNT), 0, 20);
}

int main(void)
{
    CHECK_EQ(REG32(DHCSR) & (DHCSR_S_RESET_ST | DHCSR_C_DEBUGEN), DHCSR_S_RESET_ST);
    REG32(DHCSR) = 0xa05f0000 | DHCSR_C_DEBUGEN;
    CHECK_EQ(REG32(DHCSR) & (DHCSR_S_RESET_ST | DHCSR_C_DEBUGEN), 0);
    if (REG32(DEMCR) & DEMCR_TRCENA) {
        CHECK(is_counting());
        semihost_print("counting after the reset\n");
        return 0;
    }
    check_enables();
    CHECK_RANGE(cycles_in_10_ms(), 160000 - 50, 160000 + 50);
    RCC_CFGR = CFGR_AHB_DIVIDE_BY_4;
    CHECK_RANGE(cycles_in_10_ms(), 40000 - 50, 40000 + 50);
    REG32(AIRCR) = AIRCR_SYSTEM_RESET;
    for (;;) {
    }
}
