/* USART2 of the F407 at 115200 baud, for the fuzzer's test firmware. */
#pragma once

#include "tests/system/mistakes/drivers/f407.h"

enum {
    CORE_HZ = 16000000,
    CYCLES_PER_MS = CORE_HZ / 1000,
};

/* `interrupts` are bits of CR1. */
void port_init(uint32_t interrupts);
void port_print(const char *text);

/* A ring that a receive interrupt fills. A byte that finds it full is dropped. */
void ring_put(uint8_t byte);
bool ring_is_empty(void);
uint8_t ring_take(void);
/* Sleeps until there is a byte. */
uint8_t ring_await(void);

void tick_start(void); /* at 1 kHz */

/* If the line starts with the word, returns what follows it; else NULL. */
const char *after_word(const char *line, const char *word);
