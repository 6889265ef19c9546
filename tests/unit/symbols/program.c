/* Code to look up, not to run: nested inlining, blocks, assembly, and a discarded function. */
#include "runtime.h"

void unsized_helper(void);

volatile uint32_t samples[8];

static inline __attribute__((always_inline)) uint32_t innermost(unsigned index)
{
    return samples[index % 8] * 3;
}

static inline __attribute__((always_inline)) uint32_t middle(unsigned count)
{
    uint32_t sum = 0;
    for (unsigned i = 0; i < count; i++) {
        uint32_t sample = innermost(i);
        samples[0] = sample;
        sum += sample;
    }
    return sum;
}

/* Nothing calls this, and it is longer than the vector table and the code that follows. */
uint32_t discarded(void)
{
    uint32_t sum = middle(1) + middle(2) + middle(3) + middle(4);
    sum += middle(5) + middle(6) + middle(7) + middle(8);
    sum += middle(9) + middle(10) + middle(11) + middle(12);
    return sum;
}

__attribute__((noinline)) uint32_t outer(void)
{
    return middle(samples[1]) + 1;
}

int main(void)
{
    unsized_helper();
    return (int)outer();
}
