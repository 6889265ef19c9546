/* Sleeps, so that a test can work the registers from outside. */
#include "runtime.h"

int main(void)
{
    for (;;) {
        wait_for_interrupt();
    }
}
