/* The USART's receiver. A client's bytes and other UARTs' frames arrive whole. Anything else that
 * drives the pin, such as a GPIO port, is sampled bit by bit. */
#include "sim/core/clock.h"
#include "sim/core/machine.h"
#include "sim/core/pins.h"
#include "sim/devices/stm32/usart_v2.h"

static uint64_t duration_ps(const struct device *dev, uint64_t ticks)
{
    return ticks == 0 ? NEVER : clock_duration_ps(dev->machine, dev->config->clocks[0], ticks);
}

static uint64_t frame_ps(const struct device *dev)
{
    return duration_ps(dev, usart_frame_ticks(format_of(dev->state)));
}

static uint64_t bit_ps(const struct device *dev)
{
    return duration_ps(dev, format_of(dev->state).bit_ticks);
}

static inline bool listening(const struct device *dev)
{
    const struct usart_state *s = dev->state;
    return is_on(s->CR1, CR1_RE) && (s->BRR & BRR_DIV_Mantissa) &&
           clock_is_running(dev->machine, dev->config->clocks[0]) &&
           (dev->machine->state->lenient || pin_routed(dev, receiver_signal(s)) != NO_PIN);
}

/* On a single wire the far end waits its turn. */
static bool has_room(const struct device *dev)
{
    const struct usart_state *s = dev->state;
    bool talking = s->tx_frame != FRAME_NONE || !(s->SR & SR_TXE);
    return !(s->SR & SR_RXNE) && !((s->CR3 & CR3_HDSEL) && talking);
}

static bool holds_off(const struct device *dev)
{
    const struct usart_state *s = dev->state;
    return (s->CR3 & CR3_RTSE) && !is_ready(s) && pin_routed(dev, STM32_USART_RTS) != NO_PIN;
}

static struct serial_line line(const struct device *dev)
{
    const struct usart_state *s = dev->state;
    struct usart_format format = format_of(s);
    return (struct serial_line){
        .tx_pin = pin_routed(dev, STM32_USART_TX),
        .rx_pin = pin_routed(dev, receiver_signal(s)),
        .bit_ps = duration_ps(dev, format.bit_ticks),
        .sending = s->tx_frame == FRAME_DATA || s->tx_frame == FRAME_BREAK,
        .tx_word = s->tx_frame == FRAME_DATA ? s->tx_shifter : 0,
        .tx_end_tick = s->tx_frame == FRAME_DATA ? s->tx_end_tick : 0,
        .word_bits = format.word_bits,
        .parity = format.parity,
    };
}

/* With OVER8 the fraction has three bits, and BRR keeps a gap above them. */
static struct serial_rate rate(const struct device *dev, uint32_t baud)
{
    const struct usart_state *s = dev->state;
    uint64_t ticks = (clock_hz(dev->machine, dev->config->clocks[0]) + baud / 2) / baud;
    uint32_t samples = samples_per_bit(s);
    uint64_t mantissa = ticks / samples;
    bool fits = mantissa != 0 && mantissa <= field_get(UINT32_MAX, BRR_DIV_Mantissa);
    return (struct serial_rate){"BRR", &s->BRR,
                                field_put(ticks % samples, BRR_DIV_Mantissa, mantissa),
                                fits ? duration_ps(dev, ticks) : NEVER};
}

/* Words */

/* With CR1.WAKE, a word whose top data bit is set is an address, and mutes all but its owner. */
static void follow_address(struct usart_state *s, uint16_t word)
{
    if ((s->CR1 & CR1_WAKE) && (word >> (usart_data_bits(format_of(s)) - 1) & 1)) {
        s->CR1 = field_put(s->CR1, CR1_RWU, ((word ^ s->CR2) & CR2_ADD) != 0);
    }
}

static void receive_word(struct device *dev, uint16_t word, bool framing_error)
{
    struct usart_state *s = dev->state;
    struct usart_format format = format_of(s);
    if (!listening(dev)) {
        return;
    }
    s->idle_tick = device_ticks(dev) + usart_frame_ticks(format);
    if ((s->CR2 & CR2_LINEN) && framing_error && word == 0) {
        s->SR |= SR_LBD;
    }
    follow_address(s, word);
    if (s->CR1 & CR1_RWU) {
        return;
    }
    if (s->SR & SR_RXNE) {
        s->SR |= SR_ORE;
        /* A half-duplex driver may well ignore the echo of what it sends. */
        uint32_t last_read = blame_read(dev, &s->DR);
        device_finding_at(dev, last_read != BLAME_UNKNOWN ? last_read : blame_write(dev, &s->CR1),
                          FINDING_RX_OVERRUN,
                          s->CR3 & CR3_HDSEL ? SEVERITY_WARNING : SEVERITY_ERROR, "DR",
                          "a received byte was lost (SR.ORE), because DR still held the one before "
                          "it: read DR within a frame of SR.RXNE, by interrupt or DMA if need be");
        return;
    }
    s->DR = word & DR_DR;
    s->SR |= SR_RXNE | (framing_error ? SR_FE : 0);
    s->SR |= usart_word_of(format, word) != word ? SR_PE : 0;
}

/* The far end follows the format. */
static void receive(struct device *dev, uint8_t byte)
{
    receive_word(dev, usart_word_of(format_of(dev->state), byte), false);
}

const struct serial_ops stm32_usart_serial_ops = {
    .listening = listening,
    .has_room = has_room,
    .holds_off = holds_off,
    .bit_ps = bit_ps,
    .frame_ps = frame_ps,
    .receive = receive,
    .receive_word = receive_word,
    .line = line,
    .rate = rate,
};

/* Levels */

/* The middle of the first stop bit. */
static uint64_t last_sample_tick(const struct usart_state *s)
{
    if (s->rx_start_tick == NEVER) {
        return NEVER;
    }
    struct usart_format format = format_of(s);
    uint64_t half_bits = 2 * (1 + format.word_bits) + 1;
    return s->rx_start_tick + half_bits * format.bit_ticks / 2;
}

/* A line that is only let go has no start bit: on a board it would hold its charge. */
void stm32_usart_rx_edge(struct device *dev, unsigned pin, bool level)
{
    struct usart_state *s = dev->state;
    uint64_t bit_ticks = max_u64(format_of(s).bit_ticks, 1);
    if (s->rx_start_tick == NEVER) {
        if (!level && pin_other_drive(dev->machine, pin) == DRIVE_LOW) {
            s->rx_start_tick = device_ticks(dev);
            s->rx_samples = 0;
        }
        return;
    }
    uint64_t sampled = (device_ticks(dev) - s->rx_start_tick + bit_ticks / 2) / bit_ticks;
    uint16_t to_come = (uint16_t)(UINT16_MAX << min_u64(sampled, format_of(s).word_bits + 2));
    s->rx_samples = level ? s->rx_samples | to_come : s->rx_samples & ~to_come;
    if (s->rx_samples & 1) {
        s->rx_start_tick = NEVER; /* too short for a start bit */
    }
}

uint64_t stm32_usart_receiver_tick(const struct usart_state *s)
{
    return min_u64(s->idle_tick, last_sample_tick(s));
}

void stm32_usart_run_receiver(struct device *dev)
{
    struct usart_state *s = dev->state;
    uint64_t tick = device_ticks(dev);
    if (tick >= last_sample_tick(s)) {
        unsigned stop_bit = 1U << format_of(s).word_bits;
        unsigned bits = s->rx_samples >> 1;
        s->rx_start_tick = NEVER;
        receive_word(dev, (uint16_t)(bits & (stop_bit - 1)), !(bits & stop_bit));
    }
    if (tick < s->idle_tick) {
        return;
    }
    s->idle_tick = NEVER;
    if (!is_on(s->CR1, CR1_RE) || s->rx_start_tick != NEVER || serial_is_receiving(dev)) {
        return;
    }
    if (!(s->CR1 & CR1_RWU)) {
        s->SR |= SR_IDLE;
    } else if (!(s->CR1 & CR1_WAKE)) {
        s->CR1 &= ~CR1_RWU;
    }
}
