/*
 * Random programs that always end: nested skips, loops, calls, stack frames and table branches
 * around random instructions. They are for what single instructions cannot show: flags and
 * registers that the JIT carries from one instruction, block or exception to the next.
 */
#include "program.h"

enum {
    HALFWORDS_MAX = 600, /* no new statement starts beyond this, so a narrow B reaches across */
    COST_MAX = 1500,
    DEPTH_MAX = 3,
    CONDITION_NE = 1,
    CONDITION_COUNT = 14,
    TABLE_ENTRIES = 4,
    JOIN_WAYS = 7,
    WITNESS = 8, /* the register that adds up which conditions held */
};

static void emit_statements(struct program *p, unsigned most);

static void emit(struct program *p, uint32_t bits)
{
    case_emit_instruction(p->c, bits, false);
}

/* Leaves room for a branch whose target is not known yet. */
static unsigned reserve(struct program *p, unsigned halfwords)
{
    unsigned at = p->c->end;
    for (unsigned i = 0; i < halfwords; i++) {
        emit(p, OPCODE_NOP);
    }
    return at;
}

static void patch(struct program *p, unsigned at, uint32_t bits)
{
    unsigned end = p->c->end;
    p->c->end = at;
    emit(p, bits);
    p->c->end = end;
}

/* The offset of a branch at `at`, in halfwords. */
static uint32_t offset_to(unsigned at, unsigned target)
{
    return target - (at + 2);
}

static void patch_branch(struct program *p, unsigned at, unsigned target)
{
    patch(p, at, 0xe000 | (offset_to(at, target) & 0x7ff));
}

/* Fills two reserved halfwords with any of the ways to branch on a condition. */
static void patch_conditional(struct program *p, unsigned at, unsigned target, uint32_t condition)
{
    uint32_t offset = offset_to(at, target);
    bool near = offset + 128 < 256;
    unsigned way = below(p->dice, 6);
    if (p->c->set != SET_V6M && way == 0) {
        uint32_t upper_bits = (offset >> 31) ? 0x043f2800 : 0;
        patch(p, at, 0xf0008000 | condition << 22 | upper_bits | (offset & 0x7ff)); /* b<c>.w */
    } else if (p->c->set != SET_V6M && way == 1) {
        patch(p, at, OPCODE_IT | condition << 4 | 8);
        patch_branch(p, at + 1, target);
    } else if (near) {
        patch(p, at, 0xd000 | condition << 8 | (offset & 0xff)); /* b<c> */
    } else {
        patch(p, at, 0xd000 | (condition ^ 1) << 8); /* b<not c> over the next */
        patch_branch(p, at + 1, target);
    }
}

/* Tests a condition, and leaves a mark that nothing overwrites and that changes no flag. */
static void emit_witness(struct program *p)
{
    if (p->c->set != SET_V6M && one_in(p->dice, 2)) {
        emit(p, OPCODE_IT | below(p->dice, CONDITION_COUNT) << 4 | 8);
    } else {
        emit(p, 0xd000 | below(p->dice, CONDITION_COUNT) << 8); /* b<c> over the next */
    }
    emit(p, 0x4480 | p->data_register << 3 | (WITNESS - 8)); /* add */
}

/* A narrow instruction that sets flags, from so few registers that two often differ in little. */
static void emit_flag_setter(struct program *p, unsigned destination)
{
    uint32_t operands = below(p->dice, 2) << 3 | destination;
    uint32_t shift = 1 + below(p->dice, 31);
    uint32_t operation = below(p->dice, 16);
    const uint32_t setters[] = {
        0x0000 | shift << 6,       /* lsls */
        0x0800 | shift << 6,       /* lsrs */
        0x1800 | (shift & 7) << 6, /* adds */
        0x1e00 | (shift & 7) << 6, /* subs */
        0x4000 | operation << 6,   /* the operations on two registers */
    };
    emit(p, PICK(p->dice, setters) | operands);
}

/* A loop that reaches one place by another way on each turn, each with its own source of flags. */
static void emit_join(struct program *p)
{
    unsigned counter = program_free_register(p);
    p->reserved |= 1U << counter;
    unsigned destination = program_free_register(p);
    p->reserved &= ~(1U << counter);
    emit(p, 0x2000 | counter << 8 | JOIN_WAYS); /* movs */
    unsigned top = p->c->end;
    unsigned exits[JOIN_WAYS];
    for (unsigned way = 0; way < JOIN_WAYS; way++) {
        emit(p, 0x2800 | counter << 8 | (way + 1)); /* cmp */
        emit(p, 0xd000 | CONDITION_NE << 8 | 4);    /* bne to the next way */
        emit_flag_setter(p, destination);
        exits[way] = reserve(p, 4);
    }
    for (unsigned way = 0; way < JOIN_WAYS; way++) {
        uint32_t condition = below(p->dice, CONDITION_COUNT);
        patch_conditional(p, exits[way], p->c->end, condition);
        patch_conditional(p, exits[way] + 2, p->c->end, condition ^ 1);
    }
    emit_witness(p);
    emit_witness(p);
    emit(p, 0x3801 | counter << 8); /* subs #1 */
    patch_conditional(p, reserve(p, 2), top, CONDITION_NE);
    p->cost += p->turns * JOIN_WAYS * JOIN_WAYS;
}

/* NOLINTBEGIN(misc-no-recursion): statements nest, to DEPTH_MAX. */
static void emit_skip(struct program *p)
{
    if (one_in(p->dice, 2)) {
        uint32_t operands = below(p->dice, 64);
        emit(p, 0x4280 | operands); /* cmp */
    }
    unsigned at = reserve(p, 2);
    emit_statements(p, 4);
    uint32_t offset = offset_to(at, p->c->end);
    if (p->c->set != SET_V6M && offset < 64 && one_in(p->dice, 5)) {
        uint32_t sense_and_register = random_u32(p->dice) & 0x0807;
        patch(p, at,
              0xb100 | sense_and_register | (offset >> 5) << 9 | (offset & 31) << 3); /* cbz */
    } else {
        patch_conditional(p, at, p->c->end, below(p->dice, CONDITION_COUNT));
    }
}

static void emit_loop(struct program *p)
{
    unsigned counter = program_free_register(p);
    unsigned turns = 2 + below(p->dice, 4);
    emit(p, 0x2000 | counter << 8 | turns); /* movs */
    unsigned top = p->c->end;
    p->reserved |= 1U << counter;
    p->turns *= turns;
    emit_statements(p, 8);
    p->turns /= turns;
    p->reserved &= ~(1U << counter);
    emit(p, 0x3801 | counter << 8); /* subs #1 */
    patch_conditional(p, reserve(p, 2), top, CONDITION_NE);
}

static void emit_call(struct program *p, const struct function *function)
{
    p->cost += p->turns * function->cost;
    if (one_in(p->dice, 3)) {
        unsigned number = program_free_register(p);
        program_load_constant(p, number, case_address(p->c, function->entry) | 1);
        emit(p, 0x4780 | number << 3); /* blx */
    } else {
        emit(p, 0xf7fff800 | (offset_to(p->c->end, function->entry) & 0x7ff)); /* bl, backwards */
    }
}

/* Emits a function where it stands, with a branch around it. */
static struct function emit_function(struct program *p)
{
    unsigned around = reserve(p, 1);
    struct function function = {.entry = p->c->end, .reserved = p->reserved};
    struct program caller = *p;
    p->stack_in_use = true;
    p->turns = 1;
    p->cost = 0;
    if (one_in(p->dice, 2)) {
        p->reserved |= 1U << LR;
        emit_statements(p, 5);
        emit(p, one_in(p->dice, 4) ? 0x46f7 : 0x4770); /* mov pc, lr; bx lr */
    } else {
        uint32_t saved = below(p->dice, 256);
        emit(p, 0xb500 | saved); /* push {saved, lr} */
        emit_statements(p, 6);
        emit(p, 0xbd00 | saved); /* pop {saved, pc} */
    }
    function.cost = p->cost;
    p->reserved = caller.reserved;
    p->stack_in_use = caller.stack_in_use;
    p->turns = caller.turns;
    p->cost = caller.cost;
    patch_branch(p, around, p->c->end);
    return function;
}

/* Calls an earlier function if one will do, so that it returns to more than one place. */
static void emit_some_call(struct program *p)
{
    for (unsigned i = below(p->dice, 2); i < p->function_count; i++) {
        const struct function *earlier = &p->functions[i];
        if (!(p->reserved & ~earlier->reserved) && p->turns * earlier->cost < COST_MAX) {
            emit_call(p, earlier);
            return;
        }
    }
    struct function function = emit_function(p);
    if (p->function_count < PROGRAM_FUNCTIONS_MAX) {
        p->functions[p->function_count++] = function;
    }
    emit_call(p, &function);
}

/* What is pushed is popped into other registers. */
static void emit_stack_frame(struct program *p)
{
    uint32_t popped = (below(p->dice, 256) & ~p->reserved) | 1U << program_free_register(p);
    uint32_t pushed = (popped * 0x101 >> below(p->dice, 8)) & 0xff;
    bool was_in_use = p->stack_in_use;
    emit(p, 0xb400 | pushed); /* push */
    p->stack_in_use = true;
    emit_statements(p, 4);
    p->stack_in_use = was_in_use;
    emit(p, 0xbc00 | popped); /* pop */
}

static void emit_table_branch(struct program *p)
{
    unsigned index = program_free_register(p);
    unsigned source = below(p->dice, 8);
    bool halfwords = one_in(p->dice, 2);
    emit(p, 0xf0000000 | source << 16 | index << 8 | (TABLE_ENTRIES - 1)); /* and */
    emit(p, 0xe8dff000 | (uint32_t)halfwords << 4 | index);                /* tbb or tbh [pc] */
    unsigned table = reserve(p, halfwords ? TABLE_ENTRIES : TABLE_ENTRIES / 2);
    uint32_t offsets[TABLE_ENTRIES];
    for (unsigned i = 0; i < TABLE_ENTRIES; i++) {
        offsets[i] = p->c->end - table;
        program_emit_group(p);
    }
    for (unsigned i = 0; i < TABLE_ENTRIES; i++) {
        if (halfwords) {
            patch(p, table + i, offsets[i]);
        } else if (i % 2 == 0) {
            patch(p, table + i / 2, offsets[i] | offsets[i + 1] << 8);
        }
    }
}

static void emit_statement(struct program *p)
{
    p->cost += p->turns;
    unsigned choice = below(p->dice, 32);
    bool may_nest = p->depth <= DEPTH_MAX && p->cost < COST_MAX;
    if (choice < 4 && may_nest) {
        emit_skip(p);
    } else if (choice < 6 && may_nest) {
        emit_loop(p);
    } else if (choice < 8 && may_nest && !(p->reserved & 1U << LR)) {
        emit_some_call(p);
    } else if (choice == 8 && may_nest) {
        emit_stack_frame(p);
    } else if (choice == 9 && p->c->set != SET_V6M) {
        emit_table_branch(p);
    } else if (choice == 10 && may_nest && one_in(p->dice, 2)) {
        emit_join(p);
    } else if (choice == 11 || choice == 12) {
        emit_flag_setter(p, program_free_register(p));
        emit_witness(p);
    } else if (choice == 13 || choice == 14) {
        emit_witness(p);
    } else if (choice == 15 || choice == 16) {
        program_emit_walk(p);
    } else if (choice == 17 && p->c->set >= SET_FP) {
        program_emit_float_chain(p);
    } else if (choice >= 29) {
        program_emit_idiom(p);
    } else {
        program_emit_group(p);
    }
}

static void emit_statements(struct program *p, unsigned most)
{
    p->depth++;
    for (unsigned left = 1 + below(p->dice, most);
         left > 0 && p->c->end - p->c->first < HALFWORDS_MAX; left--) {
        emit_statement(p);
    }
    p->depth--;
}
/* NOLINTEND(misc-no-recursion) */

void case_make_program(struct cpu_case *c, enum instruction_set set, struct random *dice)
{
    case_begin(c, set, dice);
    c->steps_over_faults = true;
    c->interrupted = one_in(dice, 2);
    c->beyond_reference = one_in(dice, 4);
    if (c->beyond_reference && one_in(dice, 2)) {
        c->start.registers[REG_CONTROL] &= ~(uint32_t)CONTROL_FPCA;
    }

    struct program p = {.c = c, .dice = dice, .turns = 1};
    p.favourite = one_in(dice, 2) ? SET_V6M : below(dice, set + 1);
    p.data_register = 3 + below(dice, 5);
    p.reserved = 1U << SP | 1U << WITNESS | 1U << p.data_register;
    case_set_register(c, p.data_register, DATA_AIM - 64 + 4 * below(dice, 32));
    /* Short programs leave less time for a wrong result to be overwritten. */
    emit_statements(&p, one_in(dice, 2) ? 6 : 40);
    if (c->interrupted) {
        case_emit_instruction(c, 0xdf00 | SVC_FINISH, true);
    }
}
