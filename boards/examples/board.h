/* What each board's file provides: its name, its interrupt vectors and a UART at 115200 baud. */
#pragma once

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define NVIC_ISER(irq) REGISTER(0xe000e100 + (irq) / 32 * 4)

/* The linker puts these behind the core's own vectors. */
#define DEVICE_VECTORS __attribute__((section(".vectors.device"), used))
typedef void (*handler)(void);

extern const char board_name[];

void uart_init(void);

/* Both are called with interrupts off. The UART's interrupt answers each call once: with
 * serial_sent when there is room for another byte, and with serial_received when one has come. */
void uart_send(uint8_t byte);
void uart_listen(void);

static inline void enable_irq(unsigned irq)
{
    NVIC_ISER(irq) = 1U << irq % 32;
}
