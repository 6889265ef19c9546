/* Fetching Thumb code and translating it into a block. */
#include "sim/cpu/arm/mpu.h"
#include "sim/cpu/arm/thumb/lift.h"

enum {
    FIRST_WIDE_HALFWORD = 0xe800,
    IT_MASK = 0xf,
};

static bool may_fetch(const struct cortex_m *cpu, uint32_t mode, uint32_t address)
{
    return mpu_allows(cpu, (mode & MODE_MPU) != 0, (mode & MODE_UNPRIVILEGED) == 0, MPU_EXECUTE,
                      address);
}

static enum fault fetch_halfword(struct cortex_m *cpu, uint32_t mode, uint32_t address,
                                 uint16_t *halfword)
{
    if (!may_fetch(cpu, mode, address)) {
        return FAULT_IACCVIOL;
    }
    return executor_fetch(&cpu->executor, address, halfword, 2) ? FAULT_NONE : FAULT_IBUSERR;
}

static enum fault fetch(struct cortex_m *cpu, uint32_t mode, uint32_t pc, uint32_t *encoding,
                        unsigned *size)
{
    uint16_t first = 0;
    uint16_t second = 0;
    enum fault fault = fetch_halfword(cpu, mode, pc, &first);
    *size = first >= FIRST_WIDE_HALFWORD ? 4 : 2;
    *encoding = first;
    if (fault == FAULT_NONE && *size == 4) {
        fault = fetch_halfword(cpu, mode, pc + 2, &second);
        *encoding = (uint32_t)first << 16 | second;
    }
    return fault;
}

void arm_fetch_failed(struct executor *x)
{
    struct cortex_m *cpu = cortex_m_of(x);
    uint32_t encoding = 0;
    unsigned size = 0;
    arm_fault(cpu, fetch(cpu, x->context, cpu->core->pc, &encoding, &size), cpu->core->pc);
}

bool arm_may_run(const struct executor *x, const struct ir_block *block)
{
    enum {
        SMALLEST_REGION = 32
    };
    for (uint32_t address = block->pc; address < block_end(block);
         address = (address | (SMALLEST_REGION - 1)) + 1) {
        if (!may_fetch(cortex_m_of(x), block->mode, address)) {
            return false;
        }
    }
    return true;
}

/* With the MPU on, the right to read the word could go while the code stays executable. */
bool lift_constant_word(struct lifter *l, uint32_t address, uint32_t *value)
{
    uint32_t offset = 0;
    const struct memory *memory = memory_find(l->cpu->machine, address, &offset);
    return (l->mode & MODE_MPU) == 0 && address % 4 == 0 && memory != NULL &&
           memory->config->kind == MEMORY_FLASH &&
           executor_fetch(&l->cpu->executor, address, value, sizeof(*value));
}

static void choose_edges(struct lifter *l)
{
    struct ir_instruction *instruction = l->instruction;
    if (!l->cpu->machine->feedback.counting || instruction->op_count == 0) {
        return;
    }
    const struct ir_op *last = &l->ir->ops[l->ir->op_count - 1];
    if (last->code == IR_JUMP_INDIRECT && !instruction->returns) {
        instruction->edges |= IR_EDGES_TARGETS;
    }
    if (last->code == IR_JUMP_IF_ZERO || last->code == IR_JUMP_IF_NOT_ZERO ||
        (ir_is_jump(last) && instruction->condition != IR_ALWAYS)) {
        instruction->edges |= IR_EDGES_WAYS;
    }
}

void arm_lift(struct executor *x, struct ir_builder *ir, uint32_t pc, uint32_t mode)
{
    struct lifter l = {.cpu = cortex_m_of(x), .ir = ir, .mode = mode, .pc = pc};
    uint8_t itstate = mode & IR_MODE_SEQUENCE;
    unsigned size = 0;
    while (!l.ends_block && ir_has_room(ir) &&
           fetch(l.cpu, mode, l.pc, &l.encoding, &size) == FAULT_NONE) {
        l.in_it_block = (itstate & IT_MASK) != 0;
        l.instruction = ir_begin_instruction(ir, l.pc, size);
        l.instruction->sequence = itstate;
        l.instruction->next_sequence = thumb_advance_itstate(itstate);
        if (l.in_it_block && itstate >> 4 < IR_ALWAYS) {
            l.instruction->condition = itstate >> 4;
        }
        thumb_decode(l.cpu->config, l.encoding, size == 4)(&l);
        lift_stack_rules(&l);
        choose_edges(&l);
        itstate = l.instruction->next_sequence;
        l.pc += size;
        l.ends_block |= breakpoint_is_at(x->machine, l.pc);
    }
}
