#include "sim/core/stimulus_steps.h"

#include "sim/core/machine.h"
#include "sim/core/names.h"
#include "sim/core/nets.h"
#include "sim/core/probe.h"

#include <string.h>

static bool check_pins(const struct board *board, const struct stimulus *stimulus,
                       struct checked_stimulus *checked, struct sim_error *error)
{
    if (stimulus->pin_count == 0 || stimulus->pin_count > STIMULUS_MAX_PINS) {
        return sim_fail(error, "a feed takes from 1 to %d pins", STIMULUS_MAX_PINS);
    }
    for (unsigned i = 0; i < stimulus->pin_count; i++) {
        unsigned pin;
        if (!board_find_pin(board, stimulus->pins[i], &pin, error)) {
            return false;
        }
        if (memchr(checked->pins, (int)pin, i) != NULL) {
            return sim_fail(error, "the feed names the pin %s twice", pin_name(board->chip, pin));
        }
        checked->pins[i] = (uint8_t)pin;
        checked->given.pins[i] = pin_name(board->chip, pin);
    }
    checked->given.pin_count = stimulus->pin_count;
    return true;
}

bool steps_check(const struct board *board, const struct stimulus *stimulus,
                 struct checked_stimulus *checked, struct sim_error *error)
{
    if (stimulus->step_ps == 0 || stimulus->step_ps > TIME_MAX_PS) {
        return sim_fail(error, "a feed's step is from 1 ns to 200 days");
    }
    checked->given.step_ps = stimulus->step_ps;
    return check_pins(board, stimulus, checked, error);
}

static void apply_levels(struct machine *m, const struct checked_stimulus *stimulus)
{
    for (unsigned i = 0; i < stimulus->given.pin_count; i++) {
        bool is_high = (stimulus->given.bytes[0] >> i & 1) != 0;
        pin_set_outside(m, stimulus->pins[i], is_high ? DRIVE_HIGH : DRIVE_LOW, NO_VOLTAGE);
    }
}

/* In a last step that is cut short, a missing high byte is 0, and a pin with none is left alone. */
static void apply_voltages(struct machine *m, const struct checked_stimulus *stimulus)
{
    const struct stimulus *given = &stimulus->given;
    for (size_t i = 0; i < given->pin_count && i * sizeof(uint16_t) < given->size; i++) {
        uint16_t share = 0;
        size_t offset = i * sizeof(share);
        memcpy(&share, given->bytes + offset, min_u64(sizeof(share), given->size - offset));
        uint64_t microvolts = (uint64_t)m->board->supply_microvolts * share / UINT16_MAX;
        pin_set_outside(m, stimulus->pins[i], DRIVE_NONE, (uint32_t)microvolts);
    }
}

void steps_apply_first(struct machine *m, const struct checked_stimulus *stimulus)
{
    if (stimulus->given.size > 0) {
        (stimulus->given.kind == STIMULUS_LEVELS ? apply_levels : apply_voltages)(m, stimulus);
    }
}

bool steps_advance(struct checked_stimulus *stimulus, uint64_t now_ps)
{
    struct stimulus *given = &stimulus->given;
    size_t step_bytes = given->kind == STIMULUS_LEVELS ? 1 : given->pin_count * sizeof(uint16_t);
    if (given->size <= step_bytes || given->step_ps > TIME_MAX_PS - min_u64(now_ps, TIME_MAX_PS)) {
        return false;
    }
    given->bytes += step_bytes;
    given->size -= step_bytes;
    given->timed = true;
    given->time_ps = now_ps + given->step_ps;
    return true;
}
