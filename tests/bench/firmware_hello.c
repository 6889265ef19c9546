/* Greets, and exits. */
#include "runtime.h"

int main(void)
{
    semihost_print("Hello\n");
    return 0;
}
