/*
 * A sensor node with five planted bugs, which FIXED mends. Its receive interrupt fills a ring, and
 * its tick refreshes a watchdog. It takes lines of text, and frames: 0x7e, a type, a length, the
 * payload, and the sum of the payload's bytes and the type.
 */
#include "port.h"

#ifndef FIXED
#define FIXED 0
#endif

enum {
    FRAME_START = 0x7e,
    TYPE_OPTIONS = 0x11,
    TYPE_CALIBRATE = 0x2c,
    PAYLOAD_BYTES = 32,
    LINE_BYTES = 64,
    NAME_BYTES = 12,
    RESERVED_CHANNEL = 31337,
    IWDG_START = 0xcccc,
    IWDG_REFRESH = 0xaaaa,
};

#define FACTORY_KEY 0xc0defaceU

static const volatile uint32_t *const stored_offset = (const volatile uint32_t *)0x080e0000;
static volatile uint32_t offset;
static volatile uint32_t option_sum;
static volatile uint32_t name_hash;

void USART2_IRQHandler(void)
{
    ring_put((uint8_t)USART2->DR);
}

void SysTick_Handler(void)
{
    IWDG->KR = IWDG_REFRESH;
}

__attribute__((noipa)) static void register_name(const char *name)
{
    name_hash = name_hash * 31 + name[0];
}

__attribute__((noipa)) static void set_name(const char *text)
{
    char name[NAME_BYTES];
    unsigned size = 0;
    for (; text[size] != '\0' && !(FIXED && size == NAME_BYTES - 1); size++) {
        name[size] = text[size];
    }
    name[size] = '\0';
    register_name(name);
} /* <- smashed */

static void set_channel(const char *digits)
{
    uint32_t channel = 0;
    for (; *digits >= '0' && *digits <= '9'; digits++) {
        channel = channel * 10 + (uint32_t)(*digits - '0');
    }
    if (!FIXED && channel == RESERVED_CHANNEL) {
        semihost_exit(3); /* <- exit */
    }
    port_print("ok\n");
}

/* Sleeps until the next byte. */
__attribute__((noipa)) static void stand_by(void)
{
    if (!FIXED) {
        SysTick->CTRL = 0;
    }
    while (ring_is_empty()) { /* <- watchdog */
    }
    tick_start();
}

static void obey_line(const char *line)
{
    const char *rest = after_word(line, "name ");
    if (rest != NULL) {
        set_name(rest);
    } else if ((rest = after_word(line, "channel ")) != NULL) {
        set_channel(rest);
    } else if (after_word(line, "standby") != NULL) {
        stand_by();
    }
}

/* Each option is its size, which counts itself, and its value. */
__attribute__((noipa)) static void read_options(const uint8_t *payload, unsigned size)
{
    for (unsigned i = 0; i + 1 < size; i += payload[i]) { /* <- hang */
        if (FIXED && payload[i] == 0) {
            return;
        }
        option_sum += payload[i + 1];
    }
}

static void calibrate(const uint8_t *payload, unsigned size)
{
    uint32_t key = 0;
    __builtin_memcpy(&key, payload, sizeof(key));
    if (size <= sizeof(key) || key != FACTORY_KEY) {
        return;
    }
    if (FIXED) {
        offset = *stored_offset + payload[sizeof(key)];
    } else {
        *(volatile uint32_t *)stored_offset = payload[sizeof(key)]; /* <- finding */
    }
}

static void take_frame(void)
{
    static uint8_t payload[PAYLOAD_BYTES];
    uint8_t type = ring_await();
    unsigned size = ring_await();
    uint8_t sum = type;
    if (size > sizeof(payload)) {
        return;
    }
    for (unsigned i = 0; i < size; i++) {
        payload[i] = ring_await();
        sum += payload[i];
    }
    if (ring_await() != sum) {
        return;
    }
    if (type == TYPE_OPTIONS) {
        read_options(payload, size);
    } else if (type == TYPE_CALIBRATE) {
        calibrate(payload, size);
    }
}

int main(void)
{
    static char line[LINE_BYTES];
    unsigned size = 0;
    IWDG->KR = IWDG_START;
    tick_start();
    port_init(USART_CR1_RXNEIE);
    for (;;) {
        uint8_t byte = ring_await();
        if (byte == FRAME_START && size == 0) {
            take_frame();
        } else if (byte == '\r' || byte == '\n') {
            line[size] = '\0';
            size = 0;
            obey_line(line);
        } else if (size < sizeof(line) - 1) {
            line[size++] = (char)byte;
        }
    }
}
