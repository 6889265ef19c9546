/* Waits for 100 periods of 16,000,000 ticks by polling COUNTFLAG, and asks for the reference clock.
 */
#include "registers.h"
#include "runtime.h"

int main(void)
{
    REG32(SYST_RVR) = 16000000 - 1;
    REG32(SYST_CVR) = 0;
    REG32(SYST_CSR) = CSR_ENABLE;
    semihost_print(REG32(SYST_CSR) & CSR_CORE_CLOCK ? "core clock\n" : "reference clock\n");
    for (unsigned i = 0; i < 100; i++) {
        while (!(REG32(SYST_CSR) & CSR_COUNTFLAG)) {
        }
    }
    return 0;
}
