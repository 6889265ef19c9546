/* Which IR registers a trace keeps in host registers. */
#include <string.h>

#include "sim/cpu/x64/compiler.h"

enum {
    /* What a change of one home costs, there and back, counted in uses of a register. */
    CHANGE_COST = 5 * PATH_CERTAIN,
    MOST_TURNS_FORESEEN = 16,
};

const uint8_t home_registers[HOME_COUNT] = {RBX, RSI, RDI, R8, R9, R10, R11, R12, R13, R14};

bool homes_equal(const struct homes *a, const struct homes *b)
{
    return memcmp(a, b, sizeof(*a)) == 0;
}

static void count_uses(const struct path_step *step, uint32_t *uses)
{
    for (const struct ir_op *op = step->ops; op < &step->ops[step->op_count]; op++) {
        uint8_t named[IR_MAX_MULTIPLE] = {op->d};
        unsigned count = 1;
        if (ir_is_multiple(op)) {
            count = ir_multiple_registers(op, named);
        } else {
            count = op->code == IR_STORE ? 1 : ir_written_registers(op, named);
            uses[op->b] += step->weight;
        }
        uses[op->a] += step->weight;
        while (count-- > 0) {
            uses[named[count]] += step->weight;
        }
    }
}

static unsigned least_used_home(const struct homes *homes, const uint32_t *uses)
{
    unsigned least = 0;
    for (unsigned home = 1; home < HOME_COUNT; home++) {
        least = uses[homes->of[home]] < uses[homes->of[least]] ? home : least;
    }
    return least;
}

static bool may_have_home(const struct compiler *c, unsigned reg)
{
    return ((reg > T0 && reg <= T5) || reg >= IR_GUEST) && !c->is_float[reg] &&
           c->host_registers[reg] == NO_REGISTER;
}

struct homes homes_choose(const struct compiler *c, const struct path *path)
{
    uint32_t uses[UINT8_MAX + 1] = {0};
    for (unsigned i = 0; i < path->step_count; i++) {
        if (!path->steps[i].interpreted) {
            count_uses(&path->steps[i], uses);
        }
    }
    unsigned leaving =
        (unsigned)max_u64(PATH_CERTAIN - path->end_weight, PATH_CERTAIN / MOST_TURNS_FORESEEN);
    unsigned cost = path->loops ? CHANGE_COST * leaving / PATH_CERTAIN : CHANGE_COST;

    struct homes homes = c->homes;
    for (unsigned reg = 0; reg <= UINT8_MAX; reg++) {
        if (uses[reg] <= cost || !may_have_home(c, reg)) {
            continue;
        }
        unsigned home = least_used_home(&homes, uses);
        bool was_there = homes.of[home] == c->homes.of[home];
        if (uses[reg] > uses[homes.of[home]] + (was_there ? cost : 0)) {
            homes.of[home] = (uint8_t)reg;
        }
    }
    return homes;
}

void homes_assume(struct compiler *c, const struct homes *homes)
{
    c->homes = *homes;
    memset(c->host_registers, NO_REGISTER, sizeof(c->host_registers));
    c->host_registers[T0] = RCX;
    for (unsigned home = 0; home < HOME_COUNT; home++) {
        c->host_registers[homes->of[home]] = home_registers[home];
    }
}

/* A register that only changes its home goes by way of the state too. */
void homes_change(struct compiler *c, const struct homes *homes)
{
    for (unsigned home = 0; home < HOME_COUNT; home++) {
        if (homes->of[home] != c->homes.of[home]) {
            x64_op(c->as, X64_STORE, home_registers[home], state_slot(c->homes.of[home]));
        }
    }
    for (unsigned home = 0; home < HOME_COUNT; home++) {
        if (homes->of[home] != c->homes.of[home]) {
            x64_op(c->as, X64_LOAD, home_registers[home], state_slot(homes->of[home]));
        }
    }
    homes_assume(c, homes);
}
