/* Comes to rest in the way that the first character of input asks for. */
#include "cortex_m.h"

#define UNMAPPED 0x30000000U
#define SYS_READC 7

static volatile char choice;
static volatile uint32_t never_set;

__attribute__((noinline)) static void undefined(void)
{
    ASM("udf #0" ::: "memory");
}

void NMI_Handler(void)
{
    undefined();
}

void HardFault_Handler(void)
{
    semihost_print("HardFault\n");
    if (choice == 'h') {
        undefined();
    }
    for (;;) {
        if (choice == 'w') {
            wait_for_interrupt();
        }
    }
}

int main(void)
{
    semihost_print("boot\n");
    choice = (char)semihost_call(SYS_READC, NULL);
    switch (choice) {
    case 'i':
        for (;;) {
            wait_for_interrupt();
        }
    case 'e':
        for (;;) {
            ASM("wfe");
        }
    case 'p':
        while (never_set == 0) {
        }
        break;
    case 'c':
        for (;;) {
            never_set++;
        }
    case 'u':
        nvic_enable(3);
        nvic_set_pending(3);
        break;
    case 'n':
        ICSR = ICSR_NMIPENDSET;
        barrier();
        break;
    case 's':
        ASM("mov sp, %0\n svc #0" ::"r"(UNMAPPED));
        break;
#if ARMV7M
    case 'm':
        MSR(faultmask, 1);
        undefined();
        break;
    case 'r':
        /* With HFNMIENA and no region, not even HardFault's handler can be fetched. */
        MPU_CTRL = MPU_CTRL_ENABLE | MPU_CTRL_HFNMIENA;
        barrier();
        break;
#endif
    default:
        undefined();
        break;
    }
    return 1;
}
