/* Compiling loads and stores: a look at the access map (space.h) unless an earlier one covers it,
 * then the access itself, which does not have to wait for the look. */
#include "sim/cpu/x64/compiler.h"

static int32_t map_offset(const struct compiler *c, const struct access_plan *plan)
{
    bool second_map = (c->mode & IR_MODE_SECOND_MAP) != 0;
    return SPACE_MAPS_OFFSET + second_map * SPACE_MAP_BYTES + plan->write;
}

static void test_alignment(struct compiler *c, const struct ir_op *op, enum x64_register base,
                           int32_t offset)
{
    unsigned mask = (op->aux & IR_ACCESS_SIZE) - 1;
    if (((uint32_t)offset & mask) != 0) {
        x64_op(c->as, X64_LEA, RDX, x64_memory(base, offset));
        base = RDX;
    }
    x64_test_byte(c->as, x64_register(base), (uint8_t)mask);
    interpret_if(c, CC_NE);
    c->host_flags = 0;
}

/* Returns the exit. */
static uint32_t leave_below(struct compiler *c, const struct access_plan *plan,
                            struct x64_operand entry, unsigned reach)
{
    x64_alu_sized(c->as, BYTES, ALU_CMP, entry, x64_immediate(reach));
    c->host_flags = 0;
    uint32_t exit = interpret_if(c, CC_B);
    if (plan->shared) {
        c->jit->exits[exit].kind = EXIT_CAREFUL;
    }
    return exit;
}

/* The quick look assumes the worst place in the granule that the alignment allows. The sum has 64
 * bits, so one that would wrap finds the map's margin. */
static void look(struct compiler *c, const struct ir_op *op, const struct access_plan *plan,
                 enum x64_register base)
{
    bool aligned = !plan->shared && (op->aux & (IR_ACCESS_MUST_ALIGN | IR_ACCESS_IS_ALIGNED)) != 0;
    unsigned worst_reach =
        SPACE_GRANULE_BYTES - (aligned ? op->aux & IR_ACCESS_SIZE : 1) + plan->bytes;
    if (plan->first == 0) {
        x64_move(c->as, x64_register(RDX), x64_register(base));
    } else {
        x64_op(c->as, WIDE | X64_LEA, RDX, x64_memory(base, plan->first));
    }
    x64_shift(c->as, WIDE, SHIFT_SAR, RDX, SPACE_GRANULE_SHIFT);
    c->second_looks[c->second_look_count++] = (struct second_look){
        .exit = leave_below(c, plan, x64_indexed(RBP, RDX, 1, map_offset(c, plan)), worst_reach),
        .map_offset = map_offset(c, plan),
        .first = plan->first,
        .base = base,
        .size = plan->bytes,
    };
}

void compile_second_look(struct compiler *c, const struct second_look *look)
{
    x64_op(c->as, X64_MOVZX_BYTE, RDX, x64_indexed(RBP, RDX, 1, look->map_offset));
    x64_alu(c->as, ALU_SUB, x64_register(RDX), x64_immediate(look->size));
    x64_push(c->as, RAX);
    x64_op(c->as, X64_LEA, RAX, x64_memory(look->base, look->first));
    x64_alu(c->as, ALU_AND, x64_register(RAX), x64_immediate(SPACE_GRANULE_BYTES - 1));
    x64_alu(c->as, ALU_CMP, x64_register(RAX), x64_register(RDX));
    x64_pop(c->as, RAX);
    x64_jump_to(c->as, CC_LE, c->jit->exits[look->exit].site);
}

/* These two make the checks, and return where the first word lies. */
static struct x64_operand reach_constant(struct compiler *c, const struct ir_op *op,
                                         const struct access_plan *plan)
{
    const uint32_t last_in_displacement = INT32_MAX - SPACE_GUEST_OFFSET - 4 * IR_MAX_MULTIPLE;
    uint32_t address = plan->base + ir_access_offset(op);
    if (plan->tests_alignment) {
        interpret_if(c, CC_ALWAYS);
    }
    if (plan->looks) {
        int32_t entry = map_offset(c, plan) + (int32_t)(address / SPACE_GRANULE_BYTES * 2);
        leave_below(c, plan, x64_memory(RBP, entry), address % SPACE_GRANULE_BYTES + plan->bytes);
    }
    if (address <= last_in_displacement) {
        return x64_memory(RBP, SPACE_GUEST_OFFSET + (int32_t)address);
    }
    x64_move(c->as, x64_register(RAX), x64_immediate(address));
    return x64_indexed(RBP, RAX, 0, SPACE_GUEST_OFFSET);
}

static bool overwrites_base(const struct ir_op *op)
{
    unsigned place = (unsigned)op->a - op->d;
    return op->code == IR_LOAD_MULTIPLE && place < IR_MAX_MULTIPLE && (op->list >> place & 1) != 0;
}

static struct x64_operand reach_from_register(struct compiler *c, const struct ir_op *op,
                                              const struct access_plan *plan)
{
    enum x64_register base = in_register(c, locate(c, op->a, 0), RAX);
    int32_t offset = (int32_t)ir_access_offset(op);
    if (plan->tests_alignment) {
        test_alignment(c, op, base, offset);
    }
    if (plan->looks) {
        look(c, op, plan, base);
    }
    if ((plan->may_wrap && offset != 0) || overwrites_base(op)) {
        x64_op(c->as, X64_LEA, RAX, x64_memory(base, offset));
        return x64_indexed(RBP, RAX, 0, SPACE_GUEST_OFFSET);
    }
    return x64_indexed(RBP, base, 0, SPACE_GUEST_OFFSET + offset);
}

static void transfer(struct compiler *c, bool write, unsigned access, unsigned reg,
                     struct x64_operand place)
{
    static const uint16_t stores[] = {[1] = X64_STORE_BYTE, [2] = X64_STORE_HALF, [4] = X64_STORE};
    static const uint16_t loads[] = {[1] = X64_MOVZX_BYTE, [2] = X64_MOVZX_HALF, [4] = X64_LOAD};
    static const uint16_t signed_loads[] = {[1] = X64_MOVSX_BYTE, [2] = X64_MOVSX_HALF};
    unsigned size = access & IR_ACCESS_SIZE;
    if (c->is_float[reg] && size == 4) {
        compile_float_transfer(c, write, reg, place);
        return;
    }
    if (write) {
        x64_op(c->as, stores[size], in_register(c, locate(c, reg, 0), RDX), place);
        return;
    }
    enum x64_register result = result_register(c, reg, RDX);
    x64_op(c->as, (access & IR_ACCESS_SIGNED) != 0 ? signed_loads[size] : loads[size], result,
           place);
    store_result(c, reg, result);
}

void compile_memory(struct compiler *c, const struct ir_op *op, const struct access_plan *plan)
{
    uint8_t registers[IR_MAX_MULTIPLE] = {op->d};
    unsigned count = ir_is_multiple(op) ? ir_multiple_registers(op, registers) : 1;
    struct x64_operand place =
        plan->is_constant ? reach_constant(c, op, plan) : reach_from_register(c, op, plan);
    flags_before_writes(c, op);
    floats_forget(c, op);
    for (unsigned i = 0; i < count; i++, place.value += 4) {
        transfer(c, ir_is_store(op), op->aux, registers[i], place);
    }
}
