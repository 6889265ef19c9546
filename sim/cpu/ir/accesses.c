/*
 * Planning a path's looks at the access map. Each register is followed as an unknown plus a known
 * offset. Accesses that lie near each other from the same unknown then share the look of the first,
 * which is widened to cover them all.
 */
#include "sim/core/space.h"
#include "sim/cpu/ir/path.h"

enum {
    ZERO = 0, /* the unknown of a constant */
    REGISTER_COUNT = UINT8_MAX + 1,
    /* An entry of the map tells of this many bytes, wherever they start in its granule. */
    LOOK_MAX_BYTES = UINT8_MAX - (SPACE_GRANULE_BYTES - 1),
    REMEMBERED = 16,
};

struct value {
    uint32_t unknown;
    uint32_t offset;
};

/* unknown = base + (index << shift) */
struct sum {
    uint32_t unknown;
    uint32_t base;
    uint32_t index;
    unsigned shift;
};

struct look {
    struct value base;
    struct access_plan *plan;
};

struct alignment {
    struct value address;
    unsigned bytes;
};

/* Each list keeps its last REMEMBERED entries. */
struct planner {
    bool shares_looks;
    bool is_conditional; /* the present step, of which later ones can then know nothing */
    struct value values[REGISTER_COUNT];
    uint32_t last_unknown;
    struct sum sums[REMEMBERED];
    struct look looks[REMEMBERED];
    struct alignment alignments[REMEMBERED];
    unsigned sum_count;
    unsigned look_count;
    unsigned alignment_count;
};

static struct value new_unknown(struct planner *p)
{
    return (struct value){++p->last_unknown, 0};
}

static struct value value_of(const struct planner *p, const struct ir_op *op, unsigned reg)
{
    return reg == IR_CONSTANT ? (struct value){ZERO, op->constant} : p->values[reg];
}

static struct value add(struct planner *p, struct value base, struct value index, unsigned shift)
{
    uint32_t offset = base.offset + (index.offset << shift);
    if (index.unknown == ZERO) {
        return (struct value){base.unknown, offset};
    }
    for (unsigned i = 0; i < min_u64(p->sum_count, REMEMBERED); i++) {
        const struct sum *sum = &p->sums[i];
        if (sum->base == base.unknown && sum->index == index.unknown && sum->shift == shift) {
            return (struct value){sum->unknown, offset};
        }
    }
    uint32_t unknown = new_unknown(p).unknown;
    p->sums[p->sum_count++ % REMEMBERED] =
        (struct sum){unknown, base.unknown, index.unknown, shift};
    return (struct value){unknown, offset};
}

static struct value result_of(struct planner *p, const struct ir_op *op)
{
    struct value a = value_of(p, op, op->a);
    struct value b = value_of(p, op, op->b);
    bool are_constants = a.unknown == ZERO && b.unknown == ZERO;
    if (op->code == IR_MOVE) {
        return a;
    }
    if (op->code == IR_ADD || op->code == IR_ADD_SHIFTED) {
        return add(p, a, b, op->aux);
    }
    if (op->code == IR_SUBTRACT && b.unknown == ZERO) {
        return (struct value){a.unknown, a.offset - b.offset};
    }
    if (op->code == IR_SHIFT_LEFT && b.unknown == ZERO && b.offset < 32) {
        return add(p, (struct value){ZERO, 0}, a, b.offset);
    }
    if (op->code == IR_OR && are_constants) {
        return (struct value){ZERO, a.offset | b.offset};
    }
    if (op->code == IR_EXTRACT && a.unknown == ZERO) {
        return (struct value){ZERO, a.offset >> op->constant & UINT32_MAX >> (32 - op->aux)};
    }
    return new_unknown(p);
}

static void follow_values(struct planner *p, const struct ir_op *op)
{
    if (ir_is_pure(op) && (!p->is_conditional || op->d < IR_STATE)) {
        p->values[op->d] = result_of(p, op);
        return;
    }
    uint8_t written[IR_MAX_MULTIPLE];
    for (unsigned i = ir_written_registers(op, written); i-- > 0;) {
        p->values[written[i]] = new_unknown(p);
    }
}

static bool needs_alignment_test(struct planner *p, const struct ir_op *op, struct value address)
{
    unsigned bytes = op->aux & IR_ACCESS_SIZE;
    if ((op->aux & IR_ACCESS_MUST_ALIGN) == 0 ||
        (address.unknown == ZERO && address.offset % bytes == 0)) {
        return false;
    }
    for (unsigned i = 0; i < min_u64(p->alignment_count, REMEMBERED); i++) {
        const struct alignment *known = &p->alignments[i];
        if (known->address.unknown == address.unknown && known->bytes >= bytes &&
            (address.offset - known->address.offset) % bytes == 0) {
            return false;
        }
    }
    if (!p->is_conditional) {
        p->alignments[p->alignment_count++ % REMEMBERED] = (struct alignment){address, bytes};
    }
    return true;
}

/* Makes an earlier look serve `plan` too, if it can. */
static bool join(const struct look *look, struct value base, struct access_plan *plan,
                 bool may_widen)
{
    struct access_plan *shared = look->plan;
    int64_t distance = (int32_t)(base.offset - look->base.offset);
    int64_t first = distance + plan->first;
    int64_t end = first + plan->bytes;
    int64_t shared_end = (int64_t)shared->first + shared->bytes;
    bool covers = first >= shared->first && end <= shared_end && (shared->write || !plan->write);
    first = first < shared->first ? first : shared->first;
    end = end > shared_end ? end : shared_end;
    if (look->base.unknown != base.unknown || end - first > LOOK_MAX_BYTES ||
        !(covers || may_widen)) {
        return false;
    }
    shared->shared |= !covers;
    shared->write |= plan->write;
    shared->first = (int32_t)first;
    shared->bytes = (uint8_t)(end - first);
    plan->looks = false;
    /* The look shows that a base within its bytes has not wrapped around. */
    plan->may_wrap = distance != 0 && (distance < first || distance > end);
    return true;
}

static bool join_any(struct planner *p, struct value base, struct access_plan *plan, bool may_widen)
{
    for (unsigned i = 0; i < min_u64(p->look_count, REMEMBERED); i++) {
        if (join(&p->looks[i], base, plan, may_widen)) {
            return true;
        }
    }
    return false;
}

static struct access_plan own_look(struct planner *p, const struct ir_op *op, struct value base)
{
    uint32_t offset = ir_access_offset(op);
    struct value address = {base.unknown, base.offset + offset};
    return (struct access_plan){
        .looks = true,
        .write = ir_is_store(op),
        .tests_alignment = needs_alignment_test(p, op, address),
        .is_constant = base.unknown == ZERO,
        .bytes = (uint8_t)ir_access_bytes(op),
        .first = (int32_t)offset,
        .base = base.offset,
    };
}

/* The look at a constant address is cheap, and is often at a peripheral, so it is not widened. */
static void plan_access(struct planner *p, const struct ir_op *op, struct access_plan *plan)
{
    struct value base = value_of(p, op, op->a);
    *plan = own_look(p, op, base);
    if (!p->shares_looks || join_any(p, base, plan, false) ||
        (!plan->is_constant && join_any(p, base, plan, true))) {
        return;
    }
    if (!p->is_conditional) {
        p->looks[p->look_count++ % REMEMBERED] = (struct look){base, plan};
    }
}

void path_plan_accesses(struct path *path, bool shares_looks)
{
    struct planner p = {.shares_looks = shares_looks};
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++) {
        p.values[reg] = new_unknown(&p);
    }
    for (struct path_step *step = path->steps; step < &path->steps[path->step_count]; step++) {
        p.is_conditional = step->instruction->condition != IR_ALWAYS;
        for (unsigned i = 0; i < step->op_count; i++) {
            step->plans[i].access = (struct access_plan){0};
            if (ir_is_access(&step->ops[i]) && !step->interpreted) {
                plan_access(&p, &step->ops[i], &step->plans[i].access);
            }
            follow_values(&p, &step->ops[i]);
        }
    }
}
