/* Buffered serial input and output, on any board's interrupt-driven UART. */
#include "serial.h"

#include "board.h"

#include <stdbool.h>

enum {
    RING_BYTES = 64
};

/* All shared with the interrupt handler, and used only with interrupts off. */
static uint8_t ring[RING_BYTES];
static unsigned ring_start;
static unsigned ring_count;
static bool sending;

static void interrupts_off(void)
{
    __asm__ volatile("cpsid i" ::: "memory");
}

static void interrupts_on(void)
{
    __asm__ volatile("cpsie i\n isb" ::: "memory");
}

/* With interrupts off, one that comes between a test and the sleep stays pending, and a pending
 * interrupt ends the sleep. So none is missed. */
static void sleep_until_interrupt(void)
{
    __asm__ volatile("wfi");
    interrupts_on();
    interrupts_off();
}

void serial_init(void)
{
    interrupts_off();
    uart_init();
    uart_listen();
    interrupts_on();
}

void serial_received(uint8_t byte)
{
    ring[(ring_start + ring_count) % RING_BYTES] = byte;
    ring_count++;
    if (ring_count < RING_BYTES) {
        uart_listen();
    }
}

char serial_get(void)
{
    interrupts_off();
    while (ring_count == 0) {
        sleep_until_interrupt();
    }
    if (ring_count == RING_BYTES) {
        uart_listen(); /* there is about to be room again */
    }
    uint8_t byte = ring[ring_start];
    ring_start = (ring_start + 1) % RING_BYTES;
    ring_count--;
    interrupts_on();
    return (char)byte;
}

void serial_sent(void)
{
    sending = false;
}

void serial_put(char character)
{
    interrupts_off();
    while (sending) {
        sleep_until_interrupt();
    }
    sending = true;
    uart_send((uint8_t)character);
    interrupts_on();
}
