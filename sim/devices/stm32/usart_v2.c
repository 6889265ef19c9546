/* The USART of the STM32F2 and F4 (RM0090 chapter 30): its registers, pins and interrupt. */
#include "sim/devices/stm32/usart_v2.h"

#include "sim/core/clock.h"
#include "sim/core/machine.h"
#include "sim/core/pins.h"
#include "sim/core/wait.h"
#include "sim/devices/stm32/dma_request.h"
#include "sim/devices/stm32/signal_pins.h"

enum {
    /* What a UART lacks. */
    CR2_SYNCHRONOUS = CR2_LBCL | CR2_CPHA | CR2_CPOL | CR2_CLKEN,
    CR3_SYNCHRONOUS = CR3_NACK | CR3_SCEN | CR3_RTSE | CR3_CTSE | CR3_CTSIE,
    /* These flags have their enables at the same places in CR1. */
    SR_INTERRUPTS = SR_IDLE | SR_RXNE | SR_TC | SR_TXE,
};

static void modes_written(struct device *dev, const struct reg_access *access)
{
    (void)access;
    struct usart_state *s = dev->state;
    const struct stm32_usart_config *config = dev->config->parameters;
    if (config->asynchronous_only) {
        s->CR2 &= ~CR2_SYNCHRONOUS;
        s->CR3 &= ~CR3_SYNCHRONOUS;
        s->GTPR &= ~GTPR_GT;
    }
}

static void status_read(struct device *dev, const struct reg_access *access)
{
    struct usart_state *s = dev->state;
    s->may_clear_tc = true;
    s->flags_seen = access->value & (SR_IDLE | SR_ERRORS);
}

static void data_read(struct device *dev, const struct reg_access *access)
{
    (void)access;
    struct usart_state *s = dev->state;
    s->SR &= ~(SR_RXNE | s->flags_seen);
    s->flags_seen = 0;
}

/* Pins */

static void hold_pin(struct device *dev, uint8_t *kept, unsigned pin, enum pin_drive drive)
{
    stm32_keep_pad(dev, kept, pin);
    pin_take_over(dev->machine, pin, drive);
}

static void update_pins(struct device *dev)
{
    struct usart_state *s = dev->state;
    /* In half duplex the transmitter lets go of an idle line. */
    bool drives_tx = is_on(s->CR1, CR1_TE) && !(s->CR3 & CR3_HDSEL);
    hold_pin(dev, &s->held_tx_pin, drives_tx ? pin_routed(dev, STM32_USART_TX) : NO_PIN,
             DRIVE_HIGH);
    if ((s->CR3 & CR3_RTSE) || s->held_rts_pin != 0) {
        hold_pin(dev, &s->held_rts_pin,
                 s->CR3 & CR3_RTSE ? pin_routed(dev, STM32_USART_RTS) : NO_PIN,
                 is_ready(s) ? DRIVE_LOW : DRIVE_HIGH);
    }

    struct pin_set heard = {0};
    pin_set_add(&heard, stm32_usart_cts_pin(dev));
    pin_set_add(&heard, is_on(s->CR1, CR1_RE) ? pin_routed(dev, receiver_signal(s)) : NO_PIN);
    pin_listen(dev, &heard);
}

static bool pin_changed(struct device *dev, unsigned pin, bool level)
{
    struct usart_state *s = dev->state;
    if (pin == stm32_usart_cts_pin(dev)) {
        s->SR |= SR_CTS;
    } else if (stm32_usart_serial_ops.listening(dev)) {
        stm32_usart_rx_edge(dev, pin, level);
    }
    return true;
}

/* Events */

static void alarm_rang(struct device *dev)
{
    const struct usart_state *s = dev->state;
    if (s->tx_frame != FRAME_NONE && device_ticks(dev) >= s->tx_end_tick) {
        stm32_usart_end_frame(dev);
    }
    stm32_usart_run_receiver(dev);
}

static void reset(struct device *dev, enum reset_cause cause)
{
    (void)cause;
    struct usart_state *s = dev->state;
    s->idle_tick = NEVER;
    s->rx_start_tick = NEVER;
}

static inline uint32_t interrupts(const struct usart_state *s)
{
    uint32_t enabled = s->CR1 & SR_INTERRUPTS;
    if ((s->SR & ~SR_INTERRUPTS) == 0) {
        return s->SR & enabled;
    }
    enabled |= s->CR1 & CR1_RXNEIE ? SR_ORE : 0;
    enabled |= s->CR1 & CR1_PEIE ? SR_PE : 0;
    enabled |= s->CR2 & CR2_LBDIE ? SR_LBD : 0;
    enabled |= s->CR3 & CR3_CTSIE ? SR_CTS : 0;
    enabled |= (s->CR3 & CR3_EIE) && (s->CR3 & CR3_DMAR) ? SR_FE | SR_NF | SR_ORE : 0;
    return s->SR & enabled;
}

static inline void update_alarm_and_requests(struct device *dev)
{
    const struct usart_state *s = dev->state;
    bool sends =
        s->tx_frame != FRAME_NONE || s->preamble_due || (s->CR1 & CR1_SBK) || !(s->SR & SR_TXE);
    uint64_t tx_ps = sends ? stm32_usart_update_transmitter(dev) : NEVER;
    uint64_t rx_tick = s->rx_start_tick == NEVER ? s->idle_tick : stm32_usart_receiver_tick(s);
    uint64_t rx_ps =
        rx_tick != NEVER ? clock_time_of(dev->machine, dev->config->clocks[0], rx_tick) : NEVER;
    alarm_set(dev, min_u64(tx_ps, rx_ps));
    irq_set(dev, 0, interrupts(s));
    if (!(s->CR3 & (CR3_DMAR | CR3_DMAT)) && dev->outputs->dma_requests == 0) {
        return;
    }
    dma_request_set(dev, STM32_USART_DMA_RX, (s->CR3 & CR3_DMAR) && (s->SR & SR_RXNE));
    dma_request_set(dev, STM32_USART_DMA_TX, (s->CR3 & CR3_DMAT) && (s->SR & SR_TXE));
}

static void update(struct device *dev)
{
    update_pins(dev);
    update_alarm_and_requests(dev);
}

/* RTS follows the data. In a lenient session another block may have taken a pin that is not its. */
static void update_data(struct device *dev)
{
    const struct usart_state *s = dev->state;
    if ((s->CR3 & CR3_RTSE) || dev->machine->state->lenient) {
        update_pins(dev);
    }
    update_alarm_and_requests(dev);
}

/* Waits */

static void explain_receiver(const struct device *dev, struct wait *wait)
{
    const struct usart_state *s = dev->state;
    const char *const *pin_names = dev->machine->chip->pin_names;
    const char *missing = missing_setting(s, CR1_RE);
    const struct pin_route *route = stm32_likeliest_route(dev, receiver_signal(s));
    unsigned pin = pin_routed(dev, route->signal);
    if (missing != NULL) {
        wait_hopeless(wait, "%s is 0", missing);
    } else if (pin != NO_PIN || dev->machine->state->lenient) {
        wait_for_outside(wait, "a byte on %s", pin_names[pin != NO_PIN ? pin : route->pin]);
    } else {
        wait_hopeless(wait,
                      "no pin leads to the receiver: give one, such as %s, alternate-function "
                      "mode and function %u",
                      pin_names[route->pin], route->function);
    }
}

static void explain_transmitter(const struct device *dev, struct wait *wait)
{
    const struct usart_state *s = dev->state;
    const char *missing = missing_setting(s, CR1_TE);
    unsigned cts = stm32_usart_cts_pin(dev);
    if (missing != NULL) {
        wait_hopeless(wait, "%s is 0", missing);
    } else if (!(s->SR & SR_TXE) && cts != NO_PIN) {
        wait_for_outside(wait, "CTS on %s to fall", dev->machine->chip->pin_names[cts]);
    } else if (s->SR & SR_TXE) {
        wait_hopeless(wait, "nothing is being sent: the flag changes only after a write to DR");
    }
}

/* A loop may watch both directions, and then the one that can still move explains it. */
static void explain_wait(const struct device *dev, struct wait *wait)
{
    const struct usart_state *s = dev->state;
    bool receives =
        wait_is_for(wait, SR_OFFSET, (SR_RXNE | SR_IDLE | SR_LBD | SR_ERRORS) & ~s->SR) ||
        wait_is_for(wait, CR1_OFFSET, CR1_RWU);
    bool sends =
        wait_is_for(wait, SR_OFFSET, SR_TXE | SR_TC) || wait_is_for(wait, CR1_OFFSET, CR1_SBK);
    if (receives && (!sends || stm32_usart_serial_ops.listening(dev))) {
        explain_receiver(dev, wait);
    } else if (sends) {
        explain_transmitter(dev, wait);
    } else if (wait_is_for(wait, SR_OFFSET, SR_CTS) && stm32_usart_cts_pin(dev) != NO_PIN) {
        wait_for_outside(wait, "CTS to change");
    } else if (wait_is_for(wait, SR_OFFSET, s->SR & (SR_RXNE | SR_IDLE | SR_ERRORS))) {
        wait_hopeless(wait, "the flag falls only when DR is read");
    }
}

static struct irq_cause irq_cause(const struct device *dev, unsigned output)
{
    (void)output;
    const struct usart_state *s = dev->state;
    uint32_t flags = interrupts(s);
    if (flags & SR_RXNE) {
        return (struct irq_cause){&s->SR, SR_RXNE, "read DR in the handler"};
    }
    if (flags & (SR_ERRORS | SR_IDLE)) {
        return (struct irq_cause){&s->SR, flags, "read SR and then DR, even if RXNE is 0"};
    }
    if (flags & SR_TXE) {
        return (struct irq_cause){&s->SR, SR_TXE, "clear CR1.TXEIE when there is nothing to send"};
    }
    return (struct irq_cause){&s->SR, flags, "write 0 to the flag, or clear its enable bit"};
}

static const char *irq_obstacle(const struct device *dev, unsigned output)
{
    (void)output;
    const struct usart_state *s = dev->state;
    bool enables_any = (s->CR1 & (SR_INTERRUPTS | CR1_PEIE)) || (s->CR2 & CR2_LBDIE) ||
                       (s->CR3 & (CR3_CTSIE | CR3_EIE));
    if (!enables_any) {
        return "CR1 enables no cause, such as RXNEIE";
    }
    bool only_receives = (s->CR1 & SR_INTERRUPTS) == CR1_RXNEIE;
    if (only_receives && !stm32_usart_serial_ops.listening(dev)) {
        return "its receiver needs CR1.UE, CR1.RE, a rate in BRR and a pin";
    }
    return NULL;
}

DEVICE_MODEL(
    stm32_usart_v2, usart_state, STATE, .reset = reset, .irq_obstacle = irq_obstacle,
    .irq_cause = irq_cause, .update = update, .update_data = update_data, .alarm = alarm_rang,
    .pin_changed = pin_changed, .explain_wait = explain_wait, .serial = &stm32_usart_serial_ops,
    .modelled = "baud rate, 8 and 9 bits, parity, stop bits, breaks, LIN, idle line, errors, mute "
                "mode, half duplex, RTS and CTS, interrupts, DMA",
    .not_modelled =
        "the bits of a frame on the TX pin, noise, and the synchronous, IrDA and smartcard modes");
