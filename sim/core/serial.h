/*
 * The byte-stream port of a UART. The UART times its own transmitter. The far end belongs to the
 * machine: it queues the client's input and takes a frame's time to send each byte.
 */
#pragma once

#include "sim/core/base.h"

struct device;

enum serial_parity {
    SERIAL_NO_PARITY,
    SERIAL_EVEN_PARITY,
    SERIAL_ODD_PARITY,
};

/* A UART's place on the nets. What it sends reaches every UART that listens on its TX's net. */
struct serial_line {
    unsigned tx_pin; /* either may be NO_PIN; in half duplex they are the same */
    unsigned rx_pin;
    uint64_t bit_ps; /* or NEVER */
    bool sending;    /* a frame is on its way out */
    /* If that has data: its word, and the tick of the UART's clock at which it ends. Else both 0.
     */
    uint16_t tx_word;
    uint64_t tx_end_tick;
    /* The bits between the start bit and the stop bit; 0 for a UART that knows only bytes. */
    uint8_t word_bits;
    /* The last of `word_bits`; or, where those are 0, a bit that follows the byte. */
    enum serial_parity parity;
    bool stopping; /* the receiver no longer listens, but still takes the frames that come */
};

static inline bool serial_has_rate(struct serial_line line)
{
    return line.bit_ps != 0 && line.bit_ps != NEVER;
}

static inline unsigned serial_word_bits(struct serial_line line)
{
    return line.word_bits != 0 ? line.word_bits : 8;
}

static inline unsigned serial_data_bits(struct serial_line line)
{
    return serial_word_bits(line) - (line.word_bits != 0 && line.parity != SERIAL_NO_PARITY);
}

/* The register that sets a UART's rate, and the value that comes nearest to some rate. */
struct serial_rate {
    const char *name;
    const uint32_t *storage;
    uint32_t value;
    uint64_t bit_ps; /* that the value gives, or NEVER */
};

/* The machine asks these after each `update` of the UART. */
struct serial_ops {
    /* As in `line`, which takes longer. May be NULL. */
    uint64_t (*bit_ps)(const struct device *dev);
    /* The receiver is on, clocked and has a pin. */
    bool (*listening)(const struct device *dev);
    /* A byte that started now would not be lost. */
    bool (*has_room)(const struct device *dev);
    /* Optional: RTS is raised, which holds back even input that is sent back to back. */
    bool (*holds_off)(const struct device *dev);
    /* The length of one frame at the UART's present settings, or NEVER. */
    uint64_t (*frame_ps)(const struct device *dev);
    /* A frame has arrived whole, whether or not the UART still listens. `update` follows. */
    void (*receive)(struct device *dev, uint8_t byte);
    struct serial_line (*line)(const struct device *dev);
    /* Optional: follows `receive` if the stop bit was low, as it can be when the rates differ. */
    void (*framing_error)(struct device *dev);
    /* For a UART that gives `word_bits`: takes those two's place for frames from UARTs. */
    void (*receive_word)(struct device *dev, uint16_t word, bool framing_error);
    /* Optional: without it, the rate is not checked. */
    struct serial_rate (*rate)(const struct device *dev, uint32_t baud);
};

/* A frame has left through a routed pin, stop bit and all. */
void serial_transmitted(struct device *dev, uint8_t byte);
/* The same, where the wire carried `word`, with its parity or ninth bit. Clients get `byte`. */
void serial_transmitted_word(struct device *dev, uint8_t byte, uint16_t word);
/* The line has been low for `bits`, at most 16. Only UARTs hear of it. */
void serial_transmitted_break(struct device *dev, unsigned bits);

/* Whether a frame from the far end or a UART is on the wire. Within an instant, frames arrive (and
 * the next ones start) before any device's alarm rings. */
bool serial_is_receiving(const struct device *dev);
