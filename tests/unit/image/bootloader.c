/* Starts the application of application.ld. */
#include "runtime.h"

#define VTOR REG32(0xe000ed08)

enum {
    APPLICATION = 0x08004000
};

int main(void)
{
    semihost_print("bootloader\n");
    VTOR = APPLICATION;
    __asm__ volatile("msr msp, %0\n bx %1" ::"r"(REG32(APPLICATION)), "r"(REG32(APPLICATION + 4)));
    return 1;
}
