/* The code that all traces share: the ways in from C, back to it, and through a detour. */
#include "sim/cpu/x64/compiler.h"

static const uint8_t callee_saved[] = {RBX, RBP, R12, R13, R14, R15};

/* Stores or loads the registers that have their usual homes, and T0. */
static void move_guest_registers(struct jit *jit, unsigned opcode)
{
    x64_op(&jit->as, opcode, RCX, state_slot(T0));
    for (unsigned home = 0; home < HOME_COUNT; home++) {
        x64_op(&jit->as, opcode, home_registers[home], state_slot(jit->usual_homes.of[home]));
    }
}

/* The entry_function of jit.c, at position 0. */
static void emit_entry(struct jit *jit)
{
    struct assembler *as = &jit->as;
    for (size_t i = 0; i < COUNT_OF(callee_saved); i++) {
        x64_push(as, callee_saved[i]);
    }
    x64_op(as, WIDE | X64_LOAD, RBP, x64_register(RDI));
    x64_op(as, WIDE | X64_LOAD, RAX, x64_register(RSI));
    x64_op(as, WIDE | X64_LOAD, R15, x64_register(RDX));
    move_guest_registers(jit, X64_LOAD);
    x64_jump_indirect(as, x64_register(RAX));
}

static void emit_departure(struct jit *jit)
{
    struct assembler *as = &jit->as;
    jit->leave_position = as->position;
    move_guest_registers(jit, X64_STORE);
    jit->return_position = as->position;
    x64_move(as, x64_register(RAX), x64_register(RDX));
    x64_op(as, WIDE | X64_LOAD, RDX, x64_register(R15));
    for (size_t i = COUNT_OF(callee_saved); i-- > 0;) {
        x64_pop(as, callee_saved[i]);
    }
    x64_ret(as);
}

/* A detour starts with its function, which returns the code to go on at and the counter. */
static void emit_call(struct jit *jit)
{
    struct assembler *as = &jit->as;
    jit->call_position = as->position;
    move_guest_registers(jit, X64_STORE);
    x64_op(as, WIDE | X64_LOAD, RDI, x64_register(RAX));
    x64_op(as, WIDE | X64_LOAD, RSI, x64_register(R15));
    x64_push(as, RAX); /* aligns the stack */
    x64_call_indirect(as, x64_memory(RAX, 0));
    x64_pop(as, RCX);
    x64_op(as, WIDE | X64_TEST, RAX, x64_register(RAX));
    uint32_t goes_on = x64_jump(as, CC_NE);
    x64_move(as, x64_register(RDX), x64_immediate(NO_EXIT));
    x64_jump_to(as, CC_ALWAYS, jit->return_position);
    x64_land(as, goes_on);
    x64_op(as, WIDE | X64_LOAD, R15, x64_register(RDX));
    move_guest_registers(jit, X64_LOAD);
    x64_jump_indirect(as, x64_register(RAX));
}

void gates_emit(struct jit *jit)
{
    emit_entry(jit);
    emit_departure(jit);
    emit_call(jit);
}
