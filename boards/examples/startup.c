/* The core's vector table, and what runs before main. */
#include "board.h"

enum {
    CORE_VECTORS = 16
};

/* From sections.ld. */
extern uint32_t stack_top[];
extern const uint32_t data_image[];
extern uint32_t data_start[];
extern uint32_t data_end[];
extern uint32_t bss_start[];
extern uint32_t bss_end[];

int main(void);
void reset_handler(void);

void reset_handler(void)
{
    const uint32_t *from = data_image;
    for (uint32_t *word = data_start; word != data_end; word++) {
        *word = *from++;
    }
    for (uint32_t *word = bss_start; word != bss_end; word++) {
        *word = 0;
    }
    main();
}

static void fault_handler(void)
{
    for (;;) {
    }
}

/* The other faults escalate to HardFault, and the other exceptions are not used. */
__attribute__((section(".vectors.core"), used)) static const struct {
    uint32_t *stack;
    handler handlers[CORE_VECTORS - 1];
} core_vectors = {stack_top,
                  {reset_handler, fault_handler /* NMI */, fault_handler /* HardFault */}};
