/* Compiling loads and stores: one look at the access map (space.h), then the access itself, which
 * does not have to wait for the look. */
#include "sim/cpu/x64/compiler.h"

static enum x64_register compute_address(struct compiler *c, const struct ir_op *op)
{
    enum x64_register base = in_register(c, locate(c, op->a, op->constant), RAX);
    bool overwritten = op->code == IR_LOAD_MULTIPLE;
    if (op->a == IR_CONSTANT || (op->constant == 0 && !overwritten)) {
        return base;
    }
    x64_op(c->as, X64_LEA, RAX, x64_memory(base, (int32_t)op->constant));
    return RAX;
}

/* The quick check assumes the worst place in the granule that the alignment allows. */
static void check_access(struct compiler *c, const struct ir_op *op, enum x64_register address,
                         unsigned size, bool write)
{
    unsigned unit = op->aux & IR_ACCESS_SIZE;
    if ((op->aux & IR_ACCESS_MUST_ALIGN) != 0) {
        x64_test_byte(c->as, x64_register(address), (uint8_t)(unit - 1));
        interpret_if(c, CC_NE);
    }
    bool aligned = (op->aux & (IR_ACCESS_MUST_ALIGN | IR_ACCESS_IS_ALIGNED)) != 0;
    unsigned worst_reach = SPACE_GRANULE_BYTES - (aligned ? unit : 1) + size;
    bool second_map = (c->mode & IR_MODE_SECOND_MAP) != 0;
    int32_t map_offset = SPACE_MAPS_OFFSET + second_map * SPACE_MAP_BYTES + write;

    x64_move(c->as, x64_register(RDX), x64_register(address));
    x64_shift(c->as, 0, SHIFT_SHR, RDX, SPACE_GRANULE_SHIFT);
    x64_alu_sized(c->as, BYTES, ALU_CMP, x64_indexed(RBP, RDX, 1, map_offset),
                  x64_immediate(worst_reach));
    c->second_looks[c->second_look_count++] = (struct second_look){
        .exit = interpret_if(c, CC_B),
        .map_offset = map_offset,
        .address_register = address,
        .size = (uint8_t)size,
    };
    c->host_flags = 0;
}

void compile_second_look(struct compiler *c, const struct second_look *look)
{
    struct x64_operand address = x64_register(look->address_register);
    x64_op(c->as, X64_MOVZX_BYTE, RDX, x64_indexed(RBP, RDX, 1, look->map_offset));
    x64_alu(c->as, ALU_SUB, x64_register(RDX), x64_immediate(look->size));
    x64_push(c->as, look->address_register);
    x64_alu(c->as, ALU_AND, address, x64_immediate(SPACE_GRANULE_BYTES - 1));
    x64_alu(c->as, ALU_CMP, address, x64_register(RDX));
    x64_pop(c->as, look->address_register);
    x64_patch(c->as, x64_jump(c->as, CC_LE), c->jit->exits[look->exit].site);
}

static void transfer(struct compiler *c, bool write, unsigned access, unsigned reg,
                     struct x64_operand place)
{
    static const uint16_t stores[] = {[1] = X64_STORE_BYTE, [2] = X64_STORE_HALF, [4] = X64_STORE};
    static const uint16_t loads[] = {[1] = X64_MOVZX_BYTE, [2] = X64_MOVZX_HALF, [4] = X64_LOAD};
    static const uint16_t signed_loads[] = {[1] = X64_MOVSX_BYTE, [2] = X64_MOVSX_HALF};
    unsigned size = access & IR_ACCESS_SIZE;
    if (write) {
        x64_op(c->as, stores[size], in_register(c, locate(c, reg, 0), RDX), place);
        return;
    }
    enum x64_register result = result_register(c, reg, RDX);
    x64_op(c->as, (access & IR_ACCESS_SIGNED) != 0 ? signed_loads[size] : loads[size], result,
           place);
    store_result(c, reg, result);
}

void compile_memory(struct compiler *c, const struct ir_op *op)
{
    bool write = op->code == IR_STORE || op->code == IR_STORE_MULTIPLE;
    bool multiple = op->code == IR_LOAD_MULTIPLE || op->code == IR_STORE_MULTIPLE;
    uint8_t registers[IR_MAX_MULTIPLE] = {op->d};
    unsigned count = multiple ? ir_multiple_registers(op, registers) : 1;

    enum x64_register address = compute_address(c, op);
    check_access(c, op, address, count * (op->aux & IR_ACCESS_SIZE), write);
    flags_before_writes(c, op);
    for (unsigned i = 0; i < count; i++) {
        transfer(c, write, op->aux, registers[i],
                 x64_indexed(RBP, address, 0, SPACE_GUEST_OFFSET + 4 * (int32_t)i));
    }
}
