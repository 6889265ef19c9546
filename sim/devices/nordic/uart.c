/* UART and UARTE: one block, which ENABLE makes the one or the other. This file has what the
 * transmitter and the receiver share: the mode, the baud rate, the pins and the alarm. */
#include "sim/devices/nordic/uart.h"

#include "sim/core/machine.h"
#include "sim/core/serial.h"

enum uart_mode nrf_uart_mode(const struct device *dev)
{
    const struct nrf_uart_config *config = dev->config->parameters;
    const struct uart *s = dev->state;
    if (s->ENABLE == MODE_UART && config->has_uart) {
        return MODE_UART;
    }
    return s->ENABLE == MODE_UARTE && config->has_uarte ? MODE_UARTE : MODE_DISABLED;
}

enum {
    BAUDRATE_STEP = 0x1000, /* the bits below this do nothing */
    FEW_TICKS = 50,         /* in a bit, so that one of them is 2% */
};

/* A bit lasts a whole number of ticks. This gives the actual rates that the manual lists: 115942
 * for UART's Baud115200, and 115108 for UARTE's. */
static uint64_t bit_ticks_at(uint32_t baudrate)
{
    uint32_t rate = baudrate - baudrate % BAUDRATE_STEP;
    return rate == 0 ? NEVER : (UINT64_C(1) << 32) / rate;
}

static uint64_t bit_ticks(const struct device *dev)
{
    const struct uart *s = dev->state;
    return bit_ticks_at(s->BAUDRATE);
}

static uint64_t frame_ticks(const struct device *dev)
{
    const struct uart *s = dev->state;
    uint64_t ticks = bit_ticks(dev);
    bool second_stop_bit = (s->CONFIG & CONFIG_STOP) != 0 && nrf_is_nrf52(dev);
    uint64_t bits = 10 + ((s->CONFIG & CONFIG_PARITY) != 0) + second_stop_bit;
    return ticks == NEVER ? NEVER : bits * ticks;
}

uint64_t nrf_uart_tick_after(const struct device *dev, unsigned frames)
{
    uint64_t ticks = frame_ticks(dev);
    return ticks == NEVER ? NEVER : device_ticks(dev) + frames * ticks;
}

/* Leaving a mode abandons whatever it was doing. */
static void enable_written(struct device *dev, const struct reg_access *access)
{
    struct uart *s = dev->state;
    if (s->ENABLE == access->old) {
        return;
    }
    nrf_uart_cut_frame(dev, "ENABLE");
    s->tx_started = false;
    s->tx_stopping = false;
    s->tx_waiting = false;
    s->tx_dma = false;
    s->rx_dma = false;
    s->rx_phase = RX_OFF;
    s->fifo_count = 0;
    s->fifo_filling = false;
    if (s->ENABLE != MODE_DISABLED && nrf_uart_mode(dev) == MODE_DISABLED) {
        device_finding(dev, FINDING_MISCONFIGURED, SEVERITY_WARNING, "ENABLE",
                       "%u enables nothing that %s has: 4 is UART and 8 is UARTE", s->ENABLE,
                       dev->config->name);
    }
}

static void task(struct device *dev, unsigned offset)
{
    enum uart_mode mode = nrf_uart_mode(dev);
    if (mode == MODE_DISABLED) {
        if (offset == TASK_STARTRX || offset == TASK_STARTTX) {
            nrf_report_disabled(dev, offset == TASK_STARTRX ? "TASKS_STARTRX" : "TASKS_STARTTX");
        }
    } else if (offset == TASK_STARTRX) {
        nrf_uart_start_rx(dev);
    } else if (offset == TASK_STOPRX) {
        nrf_uart_stop_rx(dev);
    } else if (offset == TASK_STARTTX) {
        nrf_uart_start_tx(dev);
    } else if (offset == TASK_STOPTX) {
        nrf_uart_stop_tx(dev);
    } else if (offset == TASK_SUSPEND && mode == MODE_UART) {
        nrf_uart_stop_tx(dev);
        nrf_uart_stop_rx(dev);
    } else if (offset == TASK_FLUSHRX && mode == MODE_UARTE) {
        nrf_uart_flush_rx(dev);
    }
}

static bool pin_changed(struct device *dev, unsigned pin, bool level)
{
    (void)pin;
    nrf_raise(dev, level ? INTEN_NCTS : INTEN_CTS);
    return true;
}

static void ring(struct device *dev)
{
    const struct uart *s = dev->state;
    if (s->tx_sending && nrf_tick_has_come(dev, s->tx_end_tick)) {
        nrf_uart_frame_sent(dev);
    }
    if (s->rx_phase == RX_STOPPING && nrf_tick_has_come(dev, s->rx_timeout_tick)) {
        nrf_uart_rx_timeout(dev);
    }
}

static void drive_pins(struct device *dev)
{
    struct uart *s = dev->state;
    bool enabled = nrf_uart_mode(dev) != MODE_DISABLED;
    bool flow_control = enabled && (s->CONFIG & CONFIG_HWFC) != 0;

    nrf_hold_pin(dev, &s->held_txd, enabled ? nrf_selected_pin(dev, s->PSEL_TXD) : NO_PIN,
                 DRIVE_HIGH);
    if (flow_control || s->held_rts != 0) {
        nrf_hold_pin(dev, &s->held_rts, flow_control ? nrf_selected_pin(dev, s->PSEL_RTS) : NO_PIN,
                     nrf_uart_holds_off(dev) ? DRIVE_HIGH : DRIVE_LOW);
    }
    struct pin_set heard = {0};
    pin_set_add(&heard, enabled ? nrf_selected_pin(dev, s->PSEL_CTS) : NO_PIN);
    pin_listen(dev, &heard);
}

/* Data moves here, outside the tasks, so that shortcuts between them cannot recurse. */
static void update(struct device *dev)
{
    const struct uart *s = dev->state;
    if (s->rx_dma) {
        nrf_uart_drain(dev);
    }
    if (s->tx_dma || s->tx_waiting || s->tx_stopping) {
        nrf_uart_send_next(dev);
    }
    alarm_set_at_tick(dev, min_u64(s->tx_sending ? s->tx_end_tick : NEVER,
                                   s->rx_phase == RX_STOPPING ? s->rx_timeout_tick : NEVER));
    nrf_update_irq(dev);
    drive_pins(dev);
}

static bool listening(const struct device *dev)
{
    const struct uart *s = dev->state;
    return s->rx_phase == RX_ON &&
           (nrf_selected_pin(dev, s->PSEL_RXD) != NO_PIN || dev->machine->state->lenient);
}

static uint64_t duration_ps(const struct device *dev, uint64_t ticks)
{
    return ticks == NEVER ? NEVER : clock_duration_ps(dev->machine, dev->config->clocks[0], ticks);
}

static uint64_t frame_ps(const struct device *dev)
{
    return duration_ps(dev, frame_ticks(dev));
}

static uint64_t bit_ps(const struct device *dev)
{
    return duration_ps(dev, bit_ticks(dev));
}

static struct serial_line line(const struct device *dev)
{
    const struct uart *s = dev->state;
    bool enabled = nrf_uart_mode(dev) != MODE_DISABLED;
    return (struct serial_line){
        .tx_pin = enabled ? nrf_selected_pin(dev, s->PSEL_TXD) : NO_PIN,
        .rx_pin = enabled ? nrf_selected_pin(dev, s->PSEL_RXD) : NO_PIN,
        .bit_ps = bit_ps(dev),
        .sending = s->tx_sending,
        .tx_word = s->tx_sending ? s->tx_byte : 0,
        .tx_end_tick = s->tx_sending ? s->tx_end_tick : 0,
        .parity = (s->CONFIG & CONFIG_PARITY) != 0 ? SERIAL_EVEN_PARITY : SERIAL_NO_PARITY,
        .stopping = s->rx_phase == RX_STOPPING,
    };
}

/* BAUDRATE is the rate as a share of the clock, in units of 2^-32. A bit's ticks are rounded down,
 * so at high rates the value for one more tick can be much nearer than the manual's formula. */
static struct serial_rate rate(const struct device *dev, uint32_t baud)
{
    const struct uart *s = dev->state;
    uint64_t hz = max_u64(clock_hz(dev->machine, dev->config->clocks[0]), 1);
    uint64_t share = min_u64(((uint64_t)baud << 32) / hz + BAUDRATE_STEP / 2, UINT32_MAX);
    uint64_t nearest_ticks = (hz + baud / 2) / baud;
    if (nearest_ticks < FEW_TICKS && nearest_ticks > bit_ticks_at((uint32_t)share)) {
        share = min_u64((UINT64_C(1) << 32) / nearest_ticks, UINT32_MAX);
    }
    uint32_t value = (uint32_t)(share - share % BAUDRATE_STEP);
    return (struct serial_rate){"BAUDRATE", &s->BAUDRATE, value,
                                duration_ps(dev, bit_ticks_at(value))};
}

static void explain_transmitter(const struct device *dev, struct wait *wait, uint32_t event)
{
    const struct uart *s = dev->state;
    if (event == INTEN_TXSTOPPED) {
        nrf_explain_no_task(dev, wait, TASK_STOPTX);
    } else if (s->tx_started && (s->tx_dma || s->tx_waiting)) {
        wait_for_outside(wait, "CTS to go low, as CONFIG.HWFC is set");
    } else if (s->tx_started && nrf_uart_mode(dev) == MODE_UART) {
        wait_hopeless(wait, "no byte is being sent: TXDRDY comes only after a write to TXD");
    } else {
        nrf_explain_no_task(dev, wait, TASK_STARTTX);
    }
}

static void explain_receiver(const struct device *dev, struct wait *wait, uint32_t event)
{
    const struct uart *s = dev->state;
    if (event == INTEN_RXTO) {
        nrf_explain_no_task(dev, wait, s->rx_phase == RX_OFF ? TASK_STARTRX : TASK_STOPRX);
    } else if (s->rx_phase == RX_OFF || event == INTEN_RXSTARTED ||
               (event == INTEN_ENDRX && !s->rx_dma)) {
        nrf_explain_no_task(dev, wait, TASK_STARTRX);
    } else if (!listening(dev)) {
        wait_hopeless(wait, "PSEL.RXD selects no pin");
    } else if (event == INTEN_RXDRDY && nrf_uart_mode(dev) == MODE_UART && s->fifo_count > 0) {
        wait_hopeless(wait, "a byte waits in RXD, and its event was cleared: clear the event "
                            "before reading RXD, not after");
    } else {
        wait_for_outside(wait, "input on the pin of PSEL.RXD");
    }
}

static const char *acts_as(const struct device *dev)
{
    return nrf_uart_mode(dev) == MODE_UART ? "UART" : NULL;
}

static void explain_wait(const struct device *dev, struct wait *wait)
{
    const uint32_t tx_events = INTEN_TXDRDY | INTEN_ENDTX | INTEN_TXSTARTED | INTEN_TXSTOPPED;
    const uint32_t dma_events = (tx_events & ~INTEN_TXDRDY) | INTEN_ENDRX | INTEN_RXSTARTED;
    const struct uart *s = dev->state;
    uint32_t event = nrf_awaited_event(wait);
    if (event == 0) {
        return;
    }
    if (nrf_uart_mode(dev) == MODE_DISABLED) {
        wait_hopeless(wait, "ENABLE is %u, which leaves the block disabled", s->ENABLE);
    } else if (nrf_uart_mode(dev) == MODE_UART && (event & dma_events) != 0) {
        wait_hopeless(wait, "ENABLE is 4, and only UARTE (8) has that event");
    } else if (bit_ticks(dev) == NEVER) {
        wait_hopeless(wait, "BAUDRATE is 0x%08x, which gives no rate", s->BAUDRATE);
    } else if ((event & tx_events) != 0) {
        explain_transmitter(dev, wait, event);
    } else if ((event & (INTEN_CTS | INTEN_NCTS)) != 0) {
        wait_for_outside(wait, "an edge on the pin of PSEL.CTS");
    } else {
        explain_receiver(dev, wait, event);
    }
}

static const struct serial_ops serial = {
    .listening = listening,
    .has_room = nrf_uart_has_room,
    .bit_ps = bit_ps,
    .frame_ps = frame_ps,
    .receive = nrf_uart_receive,
    .line = line,
    .rate = rate,
    .framing_error = nrf_uart_framing_error,
    .holds_off = nrf_uart_holds_off,
};

static const struct nrf_shortcut shortcuts[] = {
    {SHORTS_CTS_STARTRX, INTEN_CTS, TASK_STARTRX},
    {SHORTS_NCTS_STOPRX, INTEN_NCTS, TASK_STOPRX},
    {SHORTS_ENDRX_STARTRX, INTEN_ENDRX, TASK_STARTRX},
    {SHORTS_ENDRX_STOPRX, INTEN_ENDRX, TASK_STOPRX},
    {0},
};
static const struct nrf_ops ops = {task, shortcuts};

DEVICE_MODEL(nrf_uart, uart, UART_STATE, .irq_obstacle = nrf_irq_obstacle,
             .irq_cause = nrf_irq_cause, .update = update, .alarm = ring,
             .pin_changed = pin_changed, .serial = &serial, .family_ops = &ops,
             .explain_wait = explain_wait, .acts_as = acts_as,
             .modelled = "UART and UARTE: the real baud rate, parity and stop bits in the frame "
                         "time, the FIFO, EasyDMA, shortcuts, RTS and CTS, overrun; framing and "
                         "break errors from a UART at another rate",
             .not_modelled = "the bits of a frame on the pins; parity errors");
