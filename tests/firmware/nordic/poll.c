/* Waits until the test has put an address in the mailbox, and then polls the word there. */
#include "runtime.h"

int main(void)
{
    volatile uint32_t *mailbox = (volatile uint32_t *)0x20001000;
    while (*mailbox == 0) {
    }
    uint32_t address = *mailbox;
    while (REG32(address) == 0) {
    }
    return 0;
}
