/* Uses each service of the runtime, and ends with a check that fails. */
#include "runtime.h"

#define SPARE_IRQ 20

static volatile uint32_t initialised = 0x12345678;
static volatile uint32_t constructed;
static volatile uint32_t interrupts;
static volatile float half = 0.5F;

__attribute__((constructor)) static void construct(void)
{
    constructed++;
}

IRQ_HANDLER(SPARE_IRQ)
{
    interrupts++;
}

int main(void)
{
    CHECK_EQ(initialised, 0x12345678);
    CHECK_EQ(constructed, 1);
    CHECK(half * 6.0F == 3.0F);
    nvic_enable(SPARE_IRQ);
    nvic_set_pending(SPARE_IRQ);
    CHECK_RANGE(interrupts, 1, 2);
    CHECK_RANGE(interrupts + 41, 50, 255);
    return 0;
}
