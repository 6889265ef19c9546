/* Times SysTick's interrupts in core cycles, on an STM32F407: its reference clock is HCLK / 8. */
#include "registers.h"
#include "runtime.h"

static volatile uint32_t stamp;

void SysTick_Handler(void)
{
    stamp = REG32(DWT_CYCCNT);
}

/* The cycles from the last interrupt to the next. Each ends a sleep, so their latency is the same.
 */
static uint32_t next_period(void)
{
    uint32_t before = stamp;
    wait_for_interrupt();
    return stamp - before;
}

static void start(uint32_t reload, uint32_t source)
{
    REG32(SYST_CSR) = 0;
    REG32(SYST_RVR) = reload;
    REG32(SYST_CVR) = 0;
    REG32(SYST_CSR) = CSR_ENABLE | CSR_TICKINT | source;
    wait_for_interrupt();
}

int main(void)
{
    REG32(DEMCR) = DEMCR_TRCENA;
    REG32(DWT_CTRL) |= CTRL_CYCCNTENA;
    CHECK_EQ(REG32(SYST_CSR), 0);
    CHECK_EQ(REG32(SYST_CALIB), 0x4000493e);

    start(999, CSR_CORE_CLOCK);
    CHECK_EQ(next_period(), 1000);
    CHECK_EQ(next_period(), 1000);

    /* The period that has begun keeps its length. */
    REG32(SYST_RVR) = 4999;
    CHECK_EQ(next_period(), 1000);
    CHECK_EQ(next_period(), 5000);

    /* A reload value of 0 stops the counter when it next gets there. */
    REG32(SYST_RVR) = 0;
    CHECK_EQ(next_period(), 5000);
    uint32_t last = stamp;
    while (REG32(DWT_CYCCNT) - last < 20000) {
    }
    CHECK_EQ(stamp, last);
    CHECK_EQ(REG32(SYST_CVR), 0);

    start(999, 0);
    CHECK_EQ(next_period(), 8000);

    start(UINT32_MAX, CSR_CORE_CLOCK);
    CHECK_EQ(next_period(), 1 << 24);
    semihost_print("done\n");
    return 0;
}
