/* Runs the workload WORKLOAD for ROUNDS rounds, and prints its checksum. */
#include "runtime.h"
#include "tests/bench/workload.h"

int main(void)
{
    semihost_print_hex(WORKLOAD.run(ROUNDS));
    semihost_print("\n");
    return 0;
}
