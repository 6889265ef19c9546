/*
 * The ways out of a trace. An exit is at first a jump to a stub that returns to C, and the trace
 * spends nothing on it. Once it is taken to hot code, it is linked through a few instructions that
 * settle what the exit's record says: the counter, an edge, the homes and maybe the flags.
 */
#include <assert.h>
#include <string.h>

#include "sim/cpu/x64/compiler.h"

enum {
    JUMP_BYTES = 5,
    PLAIN_LINK_BYTES = 18, /* an addition to the counter, and two jumps */
};

void compiler_start(struct compiler *c, struct jit *jit, const struct exit *from, uint32_t mode)
{
    c->jit = jit;
    c->as = &jit->as;
    c->mode = mode & ~(uint32_t)IR_MODE_SEQUENCE;
    c->live = FLAGS_ALL;
    c->pending = from->pending;
    c->flags = from->flags;
    c->host_flags = 0;
    c->host_borrows = false;
    c->floats = (struct float_copies){0};
    memset(c->is_float, 0, sizeof(c->is_float));
    c->first_exit = jit->exit_count;
    c->second_look_count = 0;
    homes_assume(c, &from->homes);
    compile_edge(c, from->edge);
}

struct exit *exit_if(struct compiler *c, enum x64_condition condition, enum exit_kind kind,
                     uint32_t pc, uint8_t sequence)
{
    struct jit *jit = c->jit;
    assert(jit->exit_count < jit->exit_capacity);
    struct exit *exit = &jit->exits[jit->exit_count++];
    *exit = (struct exit){
        .kind = kind,
        .sequence = sequence,
        .homes = c->homes,
        .pc = pc,
        .pending = c->pending,
        .site = x64_jump(c->as, condition),
        .edge = NO_EDGE,
        .flags = c->flags,
    };
    return exit;
}

uint32_t interpret_if(struct compiler *c, enum x64_condition condition)
{
    exit_if(c, condition, EXIT_INTERPRET, c->instruction->pc, c->instruction->sequence);
    return c->jit->exit_count - 1;
}

void add_to_counter(struct compiler *c, int32_t amount)
{
    if (amount != 0) {
        x64_op(c->as, WIDE | X64_LEA, R15, x64_memory(R15, amount));
    }
}

/* A branch for the wrap would be shorter, but it is slower. */
static void count_at(struct compiler *c, enum x64_register index, int32_t place)
{
    struct x64_operand count = x64_indexed(RBP, index, 0, EDGE_COUNTS_OFFSET + place);
    x64_op(c->as, X64_MOVZX_BYTE, RAX, count);
    x64_alu_sized(c->as, BYTES, ALU_ADD, x64_register(RAX), x64_immediate(1));
    x64_alu_sized(c->as, BYTES, ALU_ADC, x64_register(RAX), x64_immediate(0));
    x64_op(c->as, X64_STORE_BYTE, RAX, count);
    c->host_flags = 0;
}

void compile_edge(struct compiler *c, int32_t place)
{
    if (place != NO_EDGE) {
        count_at(c, NO_REGISTER, place);
    }
}

void compile_target_edge(struct compiler *c, struct x64_operand target)
{
    x64_move(c->as, x64_register(RDX), x64_immediate(FEEDBACK_TO_FACTOR));
    x64_op(c->as, X64_IMUL, RDX, target);
    x64_alu(c->as, ALU_ADD, x64_register(RDX),
            x64_immediate(c->instruction->pc * FEEDBACK_FROM_FACTOR));
    x64_shift(c->as, 0, SHIFT_SHR, RDX, __builtin_ctz(FEEDBACK_EDGES));
    count_at(c, RDX, 0);
}

void compiler_finish(struct compiler *c)
{
    struct jit *jit = c->jit;
    const struct second_look *look = c->second_looks;
    const struct second_look *end = look + c->second_look_count;
    uint32_t leave_position = jit->leave_position;
    struct homes leaving_homes = jit->usual_homes;
    for (uint32_t number = c->first_exit; number < jit->exit_count; number++) {
        const struct exit *exit = &jit->exits[number];
        x64_land(c->as, exit->site);
        if (look < end && look->exit == number) {
            compile_second_look(c, look++);
        }
        x64_move(c->as, x64_register(RDX), x64_immediate(number));
        if (homes_equal(&exit->homes, &jit->usual_homes)) {
            x64_jump_to(c->as, CC_ALWAYS, jit->leave_position);
        } else if (homes_equal(&exit->homes, &leaving_homes)) {
            x64_jump_to(c->as, CC_ALWAYS, leave_position);
        } else {
            leaving_homes = exit->homes;
            leave_position = c->as->position;
            homes_assume(c, &exit->homes);
            homes_change(c, &jit->usual_homes);
            x64_jump_to(c->as, CC_ALWAYS, jit->leave_position);
        }
    }
}

void compile_arrival(struct compiler *c, const struct trace *trace)
{
    if (!flags_equal(&c->flags, &trace->flags)) {
        flags_store(c, FLAGS_ALL);
    }
    homes_change(c, &trace->homes);
    x64_alu_sized(c->as, WIDE, ALU_ADD, x64_register(R15),
                  x64_immediate((uint32_t)(c->pending + cycles_cost(trace->cycles))));
    c->pending = -cycles_cost(trace->cycles);
    c->host_flags = 0;
}

static void enter(struct compiler *c, const struct trace *trace)
{
    compile_arrival(c, trace);
    x64_jump_to(c->as, CC_NS, trace->body);
    x64_jump_to(c->as, CC_ALWAYS, trace->test);
}

void compile_link(struct compiler *c, enum exit_kind kind, uint32_t pc, uint8_t sequence)
{
    const struct ir_block *block = blocks_find(&c->jit->executor->blocks, pc, c->mode | sequence);
    const struct trace *trace =
        block != NULL ? jit_find_trace(block, &c->flags, kind == EXIT_CAREFUL) : NULL;
    if (trace != NULL) {
        enter(c, trace);
        return;
    }
    exit_if(c, CC_ALWAYS, kind, pc, sequence)->has_room = true;
    x64_reserve(c->as, PLAIN_LINK_BYTES - JUMP_BYTES);
}

void link_to_trace(struct jit *jit, const struct exit *exit, const struct trace *trace)
{
    bool in_place = exit->has_room && flags_equal(&exit->flags, &trace->flags) &&
                    homes_equal(&exit->homes, &trace->homes);
    uint32_t end = jit->as.position;
    if (in_place) {
        jit->as.position = exit->site - JUMP_BYTES;
    } else {
        x64_land(&jit->as, exit->site);
    }
    struct compiler c;
    compiler_start(&c, jit, exit, 0);
    enter(&c, trace);
    if (in_place) {
        assert(jit->as.position <= exit->site - JUMP_BYTES + PLAIN_LINK_BYTES);
        jit->as.position = end;
    }
}

static struct x64_operand jump_entry_field(size_t offset)
{
    return x64_indexed(RBP, RDX, 3, JUMP_TABLE_OFFSET + (int32_t)offset);
}

static void miss_if(struct compiler *c, enum x64_condition condition, const struct exit *jump)
{
    struct exit *exit = exit_if(c, condition, EXIT_INDIRECT, jump->pc, jump->sequence);
    exit->jump_cycles = jump->jump_cycles;
    exit->jump_kind = jump->jump_kind;
    exit->jump_register = jump->jump_register;
    exit->learned = jump->learned;
}

static void miss_unless_equal(struct compiler *c, const struct exit *jump, size_t field,
                              struct x64_operand value)
{
    x64_alu(c->as, ALU_CMP, jump_entry_field(field), value);
    miss_if(c, CC_NE, jump);
}

void compile_lookup(struct compiler *c, const struct exit *jump)
{
    _Static_assert(sizeof(struct jump_entry) == 16, "twice the index is scaled by 8");
    flags_settle(c);
    uint32_t mode =
        c->mode | jump->sequence | (flags_equal(&c->flags, &flags_compared) ? JUMP_COMPARED : 0);
    homes_change(c, &c->jit->usual_homes);
    add_to_counter(c, c->pending);
    c->pending = 0;
    struct x64_operand target =
        x64_register(in_register(c, locate(c, jump->jump_register, 0), RAX));
    x64_op(c->as, X64_LEA, RDX, x64_memory(target.base, (int32_t)jump_salt(mode)));
    x64_alu(c->as, ALU_AND, x64_register(RDX), x64_immediate(2 * (JUMP_TABLE_ENTRIES - 1)));
    miss_unless_equal(c, jump, offsetof(struct jump_entry, target), target);
    miss_unless_equal(c, jump, offsetof(struct jump_entry, mode), x64_immediate(mode));
    x64_jump_indirect(c->as, jump_entry_field(offsetof(struct jump_entry, code)));
}

void link_to_table(struct jit *jit, const struct exit *exit)
{
    struct compiler c;
    x64_land(&jit->as, exit->site);
    compiler_start(&c, jit, exit, jit->executor->context);
    compile_lookup(&c, exit);
    compiler_finish(&c);
}

void link_to_target(struct jit *jit, const struct exit *exit, uint32_t target, uint32_t door)
{
    struct compiler c;
    struct exit jump = *exit;
    jump.learned++;
    x64_land(&jit->as, exit->site);
    compiler_start(&c, jit, exit, 0);
    x64_alu(c.as, ALU_CMP, locate(&c, exit->jump_register, 0), x64_immediate(target));
    x64_jump_to(c.as, CC_E, door);
    miss_if(&c, CC_ALWAYS, &jump);
    compiler_finish(&c);
}
