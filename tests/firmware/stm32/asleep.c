/* Leaves the chip as reset left it, for tests that drive the bus themselves. */
#include "runtime.h"

int main(void)
{
    for (;;) {
        wait_for_interrupt();
    }
}
