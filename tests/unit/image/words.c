/* Reads a word that the image puts in UICR or the option bytes, and one that it puts in RAM, before
 * and after a reset. */
#include "runtime.h"

#define AIRCR REG32(0xe000ed0c)
#define AIRCR_SYSTEM_RESET 0x05fa0004

static const uint32_t setting __attribute__((section(".setting"))) = 0xf0000fff;
static volatile uint32_t boots_left __attribute__((section(".preloaded"))) = 2;

int main(void)
{
    CHECK_EQ(REG32(&setting), 0xf0000fff);
    semihost_print_decimal(boots_left);
    CHECK_RANGE(boots_left, 1, 2);
    if (--boots_left > 0) {
        AIRCR = AIRCR_SYSTEM_RESET;
        for (;;) {
        }
    }
    return 0;
}
