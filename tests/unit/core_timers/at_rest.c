/* Starts SysTick without its interrupt, forgets it and sleeps. */
#include "registers.h"
#include "runtime.h"

int main(void)
{
    interrupts_disable();
    REG32(SYST_RVR) = 0xffffff;
    REG32(SYST_CSR) |= CSR_ENABLE;
    for (;;) {
        wait_for_interrupt();
    }
}
