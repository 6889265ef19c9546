/* What becomes of the frames that UARTs send: each UART's log, and the UARTs on the same net. */
#include "sim/core/clock.h"
#include "sim/core/names.h"
#include "sim/core/playing.h"
#include "sim/core/probe.h"
#include "sim/core/serial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LOG_FIRST_CAPACITY = 256,
};

static void log_byte(struct uart_log *log, uint8_t byte)
{
    if (log->size == 2 * UART_LOG_BYTES) {
        memcpy(log->bytes, log->bytes + UART_LOG_BYTES, UART_LOG_BYTES);
        log->size = UART_LOG_BYTES;
    }
    if (log->size == log->capacity) {
        size_t capacity = max_u64(2 * log->capacity, LOG_FIRST_CAPACITY);
        uint8_t *bytes = realloc(log->bytes, capacity);
        if (bytes == NULL) {
            log->size = 0; /* which readers see as a gap */
            return;
        }
        *log = (struct uart_log){bytes, log->size, capacity};
    }
    log->bytes[log->size++] = byte;
}

void serial_log(struct machine *m, unsigned far_end, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        log_byte(&m->far_ends.logs[far_end], bytes[i]);
    }
}

bool probe_uart(struct machine *m, const char *name, uint64_t offset, struct uart_output *output,
                struct sim_error *error)
{
    uint8_t far_end = (uint8_t)serial_default_far_end(m);
    if ((name != NULL || m->far_ends.count == 0) &&
        !serial_find_uart(m, name != NULL ? name : "", &far_end, error)) {
        return false;
    }
    far_end = far_end != INPUT_ANY_UART ? far_end : 0;
    const struct uart_log *log = &m->far_ends.logs[far_end];
    uint64_t sent = m->far_ends.states[far_end].sent_bytes;
    size_t size = min_u64(sent - min_u64(offset, sent), min_u64(log->size, UART_LOG_BYTES));
    *output = (struct uart_output){
        .uart = m->far_ends.uarts[far_end]->config->name,
        .bytes = size > 0 ? log->bytes + log->size - size : (const uint8_t *)"",
        .size = size,
        .offset = sent - size,
    };
    return true;
}

static struct serial_line line_of(const struct device *uart)
{
    return uart->model->serial->line(uart);
}

static bool are_joined(const struct machine *m, unsigned a, unsigned b)
{
    return pin_exists(m, a) && pin_exists(m, b) && m->pins.nets[a] == m->pins.nets[b];
}

bool serial_wire_is_busy(const struct device *receiver)
{
    const struct machine *m = receiver->machine;
    unsigned pin = line_of(receiver).rx_pin;
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        struct serial_line line = line_of(m->far_ends.uarts[i]);
        if (line.sending && are_joined(m, line.tx_pin, pin)) {
            return true;
        }
    }
    return false;
}

/* A frame of the UART's own format, but for its bits. */
static struct transfer transfer_of(const struct device *uart, enum transfer_kind kind)
{
    struct serial_line line = line_of(uart);
    return (struct transfer){
        .kind = kind,
        .device = uart,
        .pin = kind == TRANSFER_UART_RX ? line.rx_pin : line.tx_pin,
        .bit_ps = line.bit_ps,
        .duration_ps = uart->model->serial->frame_ps(uart),
    };
}

struct line_frame serial_encode(struct serial_line line, uint16_t data)
{
    unsigned data_bits = serial_data_bits(line);
    struct line_frame frame = {
        .bit_ps = line.bit_ps,
        .word = (uint16_t)(data & ((1U << data_bits) - 1)),
        .word_bits = data_bits + (line.parity != SERIAL_NO_PARITY),
    };
    if (line.parity != SERIAL_NO_PARITY &&
        __builtin_parity(frame.word) != (line.parity == SERIAL_ODD_PARITY)) {
        frame.word |= 1U << data_bits;
    }
    return frame;
}

static void encode(struct transfer *transfer, uint16_t data)
{
    struct line_frame frame = serial_encode(line_of(transfer->device), data);
    transfer->line_word = frame.word;
    transfer->word_bits = frame.word_bits;
}

static struct transfer input_frame(const struct device *uart, const struct far_end_state *far_end)
{
    struct transfer frame = transfer_of(uart, TRANSFER_UART_RX);
    frame.received = far_end->byte;
    encode(&frame, far_end->byte);
    if (far_end->is_sampled) {
        frame.bit_ps = far_end->far_send_bit_ps;
        frame.duration_ps = far_end->arrival_ps - far_end->far_start_ps;
    }
    return frame;
}

void serial_record_input(const struct device *uart, const struct far_end_state *far_end)
{
    record_transfer(uart->machine, input_frame(uart, far_end));
}

void recorder_look_at_frames(struct machine *m, struct recorder *recorder)
{
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        const struct device *uart = m->far_ends.uarts[i];
        const struct far_end_state *far_end = &m->far_ends.states[i];
        if (far_end->arrival_ps != NEVER) {
            struct transfer frame = input_frame(uart, far_end);
            recorder->transfer(recorder, &frame, far_end->arrival_ps);
        }
        struct serial_line line = line_of(uart);
        uint64_t end_ps = line.tx_end_tick != 0
                              ? clock_time_of(m, uart->config->clocks[0], line.tx_end_tick)
                              : NEVER;
        if (end_ps != NEVER) {
            struct transfer frame = transfer_of(uart, TRANSFER_UART_TX);
            encode(&frame, line.tx_word);
            recorder->transfer(recorder, &frame, end_ps);
        }
    }
}

/* What a UART has put on its line. */
struct frame {
    uint16_t word;
    unsigned word_bits;
    uint64_t bit_ps;
    bool is_break;
};

/* The line in the middle of the receiver's bit `number`, of which 0 is the start bit. What lies
 * beyond the sender's frame is taken for the next start bit and an idle line. */
static bool sample(const struct frame *frame, uint64_t rx_bit_ps, unsigned number)
{
    const struct line_frame line = {0, frame->bit_ps, frame->word, frame->word_bits};
    uint64_t time_ps = play_duration_ps(rx_bit_ps, number * QUARTERS + QUARTERS / 2);
    return line_frame_level(&line, time_ps) && time_ps / frame->bit_ps != frame->word_bits + 2;
}

static void report_rates(const struct device *sender, uint64_t sent_baud,
                         const struct device *receiver, uint64_t baud)
{
    const struct serial_ops *ops = receiver->model->serial;
    uint32_t blamed = BLAME_UNKNOWN;
    char advice[FINDING_SUBJECT_BYTES] = "";
    if (ops->rate != NULL) {
        struct serial_rate rate =
            ops->rate(receiver, (uint32_t)min_u64(max_u64(sent_baud, 1), RUN_MAX_BAUD));
        blamed = blame_write(receiver, rate.storage);
        if (rate.bit_ps != NEVER) {
            (void)snprintf(advice, sizeof(advice), ", as with 0x%" PRIX32 " in %s", rate.value,
                           rate.name);
        }
    }
    device_finding_at(receiver, blamed, FINDING_BAUD_MISMATCH, SEVERITY_ERROR, "RX",
                      "receives at %" PRIu64 " baud what %s sends at %" PRIu64
                      ", so frames are garbled; give both the same rate%s",
                      baud, sender->config->name, sent_baud, advice);
}

static void report_garbled(const struct device *sender, const struct frame *frame,
                           const struct device *receiver, struct serial_line rx)
{
    if (serial_word_bits(rx) != frame->word_bits) {
        device_finding(receiver, FINDING_MISCONFIGURED, SEVERITY_ERROR, "RX",
                       "expects %u bits of data and parity where %s sends %u, so frames are "
                       "garbled; give both the same format",
                       serial_word_bits(rx), sender->config->name, frame->word_bits);
    } else {
        report_rates(sender, PS_PER_S / frame->bit_ps, receiver, PS_PER_S / rx.bit_ps);
    }
}

static void pass_frame(struct device *sender, const struct frame *frame, unsigned far_end,
                       struct serial_line rx)
{
    struct machine *m = sender->machine;
    struct far_end_state *state = &m->far_ends.states[far_end];
    unsigned bits = serial_word_bits(rx);
    uint16_t received = 0;
    for (unsigned bit = 0; bit < bits; bit++) {
        received |= (uint16_t)(sample(frame, rx.bit_ps, 1 + bit) << bit);
    }
    /* Of two frames at once on one line, low wins. */
    state->wired_word = state->has_wired_word ? state->wired_word & received : received;
    state->has_wired_word = true;
    state->wired_framing_error =
        !sample(frame, rx.bit_ps, 1 + bits) || rx.bit_ps / (bits + 2) > frame->bit_ps / (bits + 1);
    alarm_set_own(m, ALARM_WIRED_FRAME, machine_time(m));
    if (!frame->is_break && (received != frame->word || state->wired_framing_error)) {
        report_garbled(sender, frame, m->far_ends.uarts[far_end], rx);
    }
}

/* `break_bits` is 0 unless the frame is a break. */
static void spread_frame(struct device *sender, uint16_t word, unsigned break_bits)
{
    const struct machine *m = sender->machine;
    const struct far_ends *ends = &m->far_ends;
    struct serial_line tx = line_of(sender);
    if (!pin_exists(m, tx.tx_pin) || !serial_has_rate(tx)) {
        return;
    }
    bool is_break = break_bits != 0;
    struct frame frame = {word, is_break ? break_bits - 1 : serial_word_bits(tx), tx.bit_ps,
                          is_break};
    for (unsigned i = 0; i < ends->count; i++) {
        const struct serial_ops *ops = ends->uarts[i]->model->serial;
        if (ops->bit_ps != NULL && ops->bit_ps(ends->uarts[i]) == NEVER) {
            continue; /* as are most UARTs of a chip */
        }
        struct serial_line rx = line_of(ends->uarts[i]);
        if (!serial_is_listening(ends->uarts[i]) && !rx.stopping) {
            continue;
        }
        if (are_joined(m, tx.tx_pin, rx.rx_pin) && serial_has_rate(rx)) {
            pass_frame(sender, &frame, i, rx);
        }
    }
}

void serial_pass_on(struct device *sender, unsigned far_end, uint8_t byte, uint16_t word)
{
    struct far_ends *ends = &sender->machine->far_ends;
    ends->states[far_end].sent_bytes++;
    log_byte(&ends->logs[far_end], byte);
    if (sender->machine->recorder != NULL) {
        struct transfer frame = transfer_of(sender, TRANSFER_UART_TX);
        frame.sent = byte;
        encode(&frame, word);
        record_transfer(sender->machine, frame);
    }
    spread_frame(sender, word, 0);
}

void serial_transmitted_break(struct device *dev, unsigned bits)
{
    if (dev->machine->recorder != NULL) {
        struct transfer frame = transfer_of(dev, TRANSFER_UART_BREAK);
        frame.word_bits = bits - 1;
        frame.duration_ps = play_duration_ps(frame.bit_ps, (bits + 1) * QUARTERS);
        record_transfer(dev->machine, frame);
    }
    spread_frame(dev, 0, bits);
}

void serial_wires_schedule(struct machine *m)
{
    bool any = false;
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        any |= m->far_ends.states[i].has_wired_word;
    }
    alarm_set_own(m, ALARM_WIRED_FRAME, any ? machine_time(m) : NEVER);
}

void serial_deliver(struct device *uart, uint16_t word, bool framing_error)
{
    const struct serial_ops *ops = uart->model->serial;
    if (ops->receive_word != NULL) {
        ops->receive_word(uart, word, framing_error);
        return;
    }
    ops->receive(uart, (uint8_t)word);
    if (framing_error && ops->framing_error != NULL) {
        ops->framing_error(uart);
    }
}

static void deliver_wired(struct device *uart, uint16_t word, bool framing_error)
{
    if (uart->machine->recorder != NULL) {
        struct transfer frame = transfer_of(uart, TRANSFER_UART_RX);
        frame.received = (uint8_t)word;
        frame.failed = framing_error;
        record_transfer(uart->machine, frame);
    }
    serial_deliver(uart, word, framing_error);
}

/* A frame arrives by an alarm of the same instant, when its sender's state is whole again. */
void serial_wires_ring(struct machine *m)
{
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        struct far_end_state *state = &m->far_ends.states[i];
        struct far_end_state frame = *state;
        if (frame.has_wired_word) {
            state->has_wired_word = false;
            state->wired_framing_error = false;
            state->wired_word = 0;
            deliver_wired(m->far_ends.uarts[i], frame.wired_word, frame.wired_framing_error);
            device_update(m->far_ends.uarts[i]);
        }
    }
    serial_wires_schedule(m);
}
