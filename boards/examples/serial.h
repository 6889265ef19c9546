/* Buffered serial input and output. The core sleeps while it waits. */
#pragma once

#include <stdint.h>

void serial_init(void);
char serial_get(void);
void serial_put(char character);

/* For the UART's interrupt handler. */
void serial_sent(void);
void serial_received(uint8_t byte);
