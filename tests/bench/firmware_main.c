/* Runs the workload WORKLOAD for ROUNDS rounds unless its settings have a count, and prints its
 * checksum. */
#include "runtime.h"
#include "tests/bench/settings.h"
#include "tests/bench/workload.h"

int main(void)
{
    uint32_t checksum = WORKLOAD.run(bench_settings.count != 0 ? bench_settings.count : ROUNDS);
    semihost_print_hex(checksum);
    semihost_print("\n");
    return bench_settings.checksum != 0 && checksum != bench_settings.checksum;
}
