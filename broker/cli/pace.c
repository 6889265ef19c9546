/* Keeping slices of virtual time to the host's clock. */
#include "broker/cli/pace.h"

#include <time.h>

/* Time lost beyond this, on a slow or suspended host, is not made up for by racing. */
#define MAX_LAG_NS (100 * NS_PER_MS)

void pace_advance(struct pace *pace, uint64_t slice_ns)
{
    pace->due_ns += slice_ns;
}

uint64_t pace_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t pace_wait_ns(struct pace *pace)
{
    uint64_t now_ns = pace_now_ns();
    if (now_ns > pace->due_ns + MAX_LAG_NS) {
        pace->due_ns = now_ns;
    }
    return pace->due_ns > now_ns ? pace->due_ns - now_ns : 0;
}
