/* Has data that loads away from where it runs, pages of constants, and a gap between sections. */
#include "runtime.h"

static volatile uint32_t initialised = 0x12345678;
static const uint8_t table[3 * 4096] = {[0] = 1, [5000] = 2, [sizeof(table) - 1] = 3};
static const uint32_t after_gap __attribute__((section(".after_gap"), aligned(2048))) = 0xabcd;

void SVC_Handler(void)
{
    semihost_print("application\n");
}

int main(void)
{
    CHECK_EQ(initialised, 0x12345678);
    CHECK_EQ(REG8(&table[0]) + REG8(&table[5000]) + REG8(&table[sizeof(table) - 1]), 6);
    CHECK_EQ(REG32(&after_gap), 0xabcd);
    /* This gets to the handler only if exceptions go through the program's own table. */
    __asm__ volatile("svc 0" ::: "memory");
    return 0;
}
