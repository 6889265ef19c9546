/*
 * A protocol whose bug takes three messages in order: a greeting, a PIN, and a label that is too
 * long. A message is 0xa5, a type, a length, the payload, and the sum of the type and the payload.
 */
#include "port.h"

enum {
    FRAME_START = 0xa5,
    TYPE_GREETING = 0x47,
    TYPE_PIN = 0x50,
    TYPE_LABEL = 0x4c,
    PIN = 0x9d,
    PIN_BYTES = 3,
    LABEL_BYTES = 8,
};

static uint8_t payload[UINT8_MAX];
static volatile bool is_greeted;
static volatile bool is_unlocked;

/* An overflow may be long enough to run off the end of RAM. */
__attribute__((noipa)) static uint8_t set_label(unsigned size)
{
    volatile uint8_t label[LABEL_BYTES];
    label[0] = 0;
    for (unsigned i = 0; i < size; i++) {
        label[i] = payload[i];
    }
    port_print("");
    return label[0];
}

static void obey(uint8_t type, unsigned size)
{
    if (type == TYPE_GREETING) {
        is_greeted = true;
    } else if (type == TYPE_PIN && is_greeted && size == PIN_BYTES) {
        is_unlocked = payload[1] == PIN; /* which takes no branch */
    } else if (type == TYPE_LABEL && is_unlocked) {
        set_label(size);
    }
}

void USART2_IRQHandler(void)
{
    ring_put((uint8_t)USART2->DR);
}

int main(void)
{
    port_init(USART_CR1_RXNEIE);
    for (;;) {
        if (ring_await() != FRAME_START) {
            continue;
        }
        uint8_t type = ring_await();
        unsigned size = ring_await();
        uint8_t sum = type;
        for (unsigned i = 0; i < size; i++) {
            payload[i] = ring_await();
            sum += payload[i];
        }
        if (ring_await() == sum) {
            obey(type, size);
        }
    }
}
