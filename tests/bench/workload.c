/* The list of workloads. */
#include "tests/bench/workload.h"

#include <stddef.h>

#define LIST_WORKLOAD(name) &workload_##name,
const struct workload *const workloads[] = {WORKLOADS(LIST_WORKLOAD) NULL};
