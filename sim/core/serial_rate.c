/* Baud rates: whether a UART has the right one, and a far end that keeps its own. Such a far end
 * and its UART each sample what the other sends. The frame format is still the UART's. */
#include "sim/core/clock.h"
#include "sim/core/internal.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TOLERANCE_PERCENT = 3,
    USUAL_BAUD = 115200,
    ADVICE_BYTES = 64,
};

/* The indices of a far end's samplers. */
enum side {
    AT_FAR_END,
    AT_UART,
};

static const uint32_t standard_rates[] = {
    300,   600,   1200,   2400,   4800,   9600,   14400,  19200,  28800,   31250,   38400,
    57600, 76800, 115200, 230400, 250000, 460800, 500000, 921600, 1000000, 2000000,
};

/* Checking */

static double deviation_percent(uint64_t bit_ps, uint32_t baud)
{
    double ratio = (double)PS_PER_S / (double)bit_ps / baud;
    return 100 * (ratio > 1 ? ratio - 1 : 1 - ratio);
}

static uint32_t nearest_standard_rate(uint64_t bit_ps)
{
    uint32_t nearest = standard_rates[0];
    for (size_t i = 1; i < COUNT_OF(standard_rates); i++) {
        if (deviation_percent(bit_ps, standard_rates[i]) < deviation_percent(bit_ps, nearest)) {
            nearest = standard_rates[i];
        }
    }
    return nearest;
}

struct advice {
    char text[ADVICE_BYTES];
};

static struct advice advise(const struct device *uart, uint32_t baud)
{
    struct serial_rate rate = uart->model->serial->rate(uart, baud);
    struct advice advice;
    if (rate.bit_ps == NEVER || deviation_percent(rate.bit_ps, baud) > TOLERANCE_PERCENT) {
        (void)snprintf(advice.text, sizeof(advice.text), "no value gives %" PRIu32, baud);
    } else {
        (void)snprintf(advice.text, sizeof(advice.text), "write 0x%" PRIX32 " for %" PRIu32,
                       rate.value, baud);
    }
    return advice;
}

/* `far_baud` is 0 if the far end adapts, and then the firmware may have meant any rate. */
static void report(const struct device *uart, uint64_t bit_ps, uint32_t far_baud)
{
    uint32_t baud = far_baud != 0 ? far_baud : nearest_standard_rate(bit_ps);
    struct serial_rate rate = uart->model->serial->rate(uart, baud);
    bool is_guess = far_baud == 0 && baud != USUAL_BAUD;
    device_finding_at(
        uart, blame_write(uart, rate.storage), FINDING_BAUD_MISMATCH,
        far_baud != 0 ? SEVERITY_ERROR : SEVERITY_WARNING, rate.name,
        "%s is 0x%" PRIX32 ", which with a clock of %g MHz gives %" PRIu64 " baud, %s: %s%s%s",
        rate.name, *rate.storage, (double)clock_hz(uart->machine, uart->config->clocks[0]) / 1e6,
        (PS_PER_S + bit_ps / 2) / bit_ps,
        far_baud != 0 ? "too far from the far end's rate for bytes to arrive whole"
                      : "far from every standard rate, so a terminal shows garbage",
        advise(uart, baud).text, is_guess ? ", or " : "",
        is_guess ? advise(uart, USUAL_BAUD).text : "");
}

bool serial_rate_has_passed(const struct machine *m, unsigned far_end)
{
    const struct device *uart = m->far_ends.uarts[far_end];
    const struct serial_ops *ops = uart->model->serial;
    return m->far_ends.states[far_end].baud == 0 && ops->bit_ps != NULL &&
           ops->bit_ps(uart) == m->far_ends.standard_bit_ps[far_end];
}

void serial_check_rate(struct machine *m, unsigned far_end)
{
    const struct device *uart = m->far_ends.uarts[far_end];
    struct serial_line line = uart->model->serial->line(uart);
    uint32_t far_baud = m->far_ends.states[far_end].baud;
    if (uart->model->serial->rate == NULL || !serial_has_rate(line)) {
        return;
    }
    uint64_t *passed_ps = &m->far_ends.standard_bit_ps[far_end];
    if (far_baud == 0 && line.bit_ps == *passed_ps) {
        return;
    }
    uint32_t baud = far_baud != 0 ? far_baud : nearest_standard_rate(line.bit_ps);
    if (deviation_percent(line.bit_ps, baud) > TOLERANCE_PERCENT) {
        report(uart, line.bit_ps, far_baud);
    } else if (far_baud == 0) {
        *passed_ps = line.bit_ps;
    }
}

/* Sampling */

void serial_set_far_rate(struct machine *m, unsigned far_end, uint32_t baud)
{
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        m->far_ends.states[i].baud = far_end == INPUT_ANY_UART || far_end == i ? baud : 0;
    }
}

static uint64_t bit_ps_of(uint32_t baud)
{
    return (PS_PER_S + baud / 2) / baud;
}

static struct sampler load(const struct far_end_state *state, enum side side)
{
    return (struct sampler){state->sample_ps[side], state->sampled_word[side],
                            state->sampled_bit[side], false};
}

static void store(struct far_end_state *state, enum side side, struct sampler sampler)
{
    state->sample_ps[side] = sampler.next_ps;
    state->sampled_word[side] = sampler.word;
    state->sampled_bit[side] = sampler.bit;
}

static const struct line_frame idle_line = {.start_ps = NEVER, .bit_ps = 1};

/* When the sampler next has a word, if nothing follows `frame`; 0 if never. */
static uint64_t next_word_ps(struct sampler sampler, uint64_t bit_ps, unsigned word_bits,
                             const struct line_frame *frame)
{
    return sampler_follow(&sampler, bit_ps, word_bits, frame, NEVER - 1) ? sampler.next_ps : 0;
}

void serial_samplers_schedule(struct machine *m)
{
    uint64_t first_ps = NEVER;
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        for (enum side side = AT_FAR_END; side <= AT_UART; side++) {
            uint64_t due_ps = m->far_ends.states[i].word_due_ps[side];
            first_ps = due_ps != 0 ? min_u64(first_ps, due_ps) : first_ps;
        }
    }
    alarm_set_own(m, ALARM_SAMPLED_WORD, max_u64(first_ps, machine_time(m)));
}

/* The far end passes on the data bits of whatever it takes for a frame, as a terminal does. */
static void follow_at_far_end(struct machine *m, unsigned far_end, const struct line_frame *frame)
{
    const struct device *uart = m->far_ends.uarts[far_end];
    struct far_end_state *state = &m->far_ends.states[far_end];
    struct serial_line line = uart->model->serial->line(uart);
    struct sampler sampler = load(state, AT_FAR_END);
    uint64_t bit_ps = max_u64(state->far_receive_bit_ps, 1);
    unsigned word_bits = serial_encode(line, 0).word_bits;
    while (sampler_follow(&sampler, bit_ps, word_bits, frame, machine_time(m))) {
        uint8_t byte = (uint8_t)(sampler.word & ((1U << serial_data_bits(line)) - 1));
        console_record(m, &byte, 1);
    }
    store(state, AT_FAR_END, sampler);
    state->word_due_ps[AT_FAR_END] = next_word_ps(sampler, bit_ps, word_bits, &idle_line);
}

bool serial_sample_sent(struct machine *m, unsigned far_end, uint16_t word)
{
    const struct device *uart = m->far_ends.uarts[far_end];
    struct far_end_state *state = &m->far_ends.states[far_end];
    struct serial_line line = uart->model->serial->line(uart);
    if (state->baud == 0 || !serial_has_rate(line)) {
        return false;
    }
    uint64_t now_ps = machine_time(m);
    struct line_frame frame = serial_encode(line, word);
    frame.start_ps = now_ps - min_u64(uart->model->serial->frame_ps(uart), now_ps);
    state->far_receive_bit_ps = bit_ps_of(state->baud);
    follow_at_far_end(m, far_end, &frame);
    serial_samplers_schedule(m);
    return true;
}

/* A frame's bits are known only once it is over, so a word that overlaps one waits for its end. */
static void ring_at_far_end(struct machine *m, unsigned far_end)
{
    const struct device *uart = m->far_ends.uarts[far_end];
    uint64_t frame_ps = uart->model->serial->frame_ps(uart);
    uint64_t now_ps = machine_time(m);
    if (uart->model->serial->line(uart).sending && frame_ps < NEVER - now_ps) {
        m->far_ends.states[far_end].word_due_ps[AT_FAR_END] = now_ps + max_u64(frame_ps, 1);
    } else {
        follow_at_far_end(m, far_end, &idle_line);
    }
}

/* The last frame that the far end has begun to send. */
static struct line_frame far_frame(const struct far_end_state *state, struct serial_line line)
{
    struct line_frame frame = serial_encode(line, state->far_byte);
    frame.start_ps = state->far_start_ps;
    frame.bit_ps = max_u64(state->far_send_bit_ps, 1);
    return frame;
}

/* Takes the UART's samples up to now. Returns whether they complete a word. */
static bool follow_at_uart(struct machine *m, unsigned far_end, struct sampler *taken)
{
    const struct device *uart = m->far_ends.uarts[far_end];
    struct far_end_state *state = &m->far_ends.states[far_end];
    struct serial_line line = uart->model->serial->line(uart);
    struct line_frame frame = far_frame(state, line);
    if (!serial_has_rate(line)) {
        store(state, AT_UART, (struct sampler){.next_ps = machine_time(m)});
        state->word_due_ps[AT_UART] = 0;
        return false;
    }
    *taken = load(state, AT_UART);
    bool complete = sampler_follow(taken, line.bit_ps, frame.word_bits, &frame, machine_time(m));
    store(state, AT_UART, *taken);
    state->word_due_ps[AT_UART] = next_word_ps(*taken, line.bit_ps, frame.word_bits, &frame);
    return complete;
}

uint64_t serial_start_far_frame(struct machine *m, unsigned far_end, uint8_t byte)
{
    const struct device *uart = m->far_ends.uarts[far_end];
    const struct serial_ops *ops = uart->model->serial;
    struct far_end_state *state = &m->far_ends.states[far_end];
    struct serial_line line = ops->line(uart);
    struct sampler unused;
    /* The samples so far belong to the frame before. Its last word has rung already. */
    if (state->word_due_ps[AT_UART] != 0) {
        (void)follow_at_uart(m, far_end, &unused);
    }
    state->far_start_ps = machine_time(m);
    state->far_send_bit_ps = bit_ps_of(state->baud);
    state->far_byte = byte;
    (void)follow_at_uart(m, far_end, &unused);
    serial_samplers_schedule(m);

    uint64_t half_bits = (2 * ops->frame_ps(uart) + line.bit_ps / 2) / line.bit_ps;
    return half_bits * state->far_send_bit_ps / 2;
}

bool serial_is_sampling(const struct far_end_state *state)
{
    return state->word_due_ps[AT_UART] != 0;
}

bool serial_output_is_pending(const struct machine *m)
{
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        if (m->far_ends.states[i].word_due_ps[AT_FAR_END] != 0) {
            return true;
        }
    }
    return false;
}

static bool is_due(struct machine *m, unsigned far_end, enum side side)
{
    uint64_t due_ps = m->far_ends.states[far_end].word_due_ps[side];
    return due_ps != 0 && due_ps <= machine_time(m);
}

void serial_samplers_ring(struct machine *m)
{
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        struct sampler taken;
        if (is_due(m, i, AT_UART) && follow_at_uart(m, i, &taken)) {
            serial_deliver(m->far_ends.uarts[i], taken.word, taken.framing_error);
            device_update(m->far_ends.uarts[i]);
        }
        if (is_due(m, i, AT_FAR_END)) {
            ring_at_far_end(m, i);
        }
    }
    serial_samplers_schedule(m);
    serial_send_input(m);
}
