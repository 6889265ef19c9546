#include "sim/cpu/interpreter/stitches.h"

#include <float.h>

#include "sim/core/space.h"
#include "sim/cpu/interpreter/interpreter.h"
#include "sim/cpu/interpreter/operations.h"
#include "sim/cpu/ir/float32.h"

#define STITCH(name) \
    const struct stitch *name(const struct stitch *s, uint32_t *registers, struct needle *needle)

static inline STITCH(next)
{
    return s[1].run(s + 1, registers, needle);
}

static inline const struct stitch *leave_if(bool leaves, const struct stitch *s,
                                            uint32_t *registers, struct needle *needle)
{
    return leaves ? s : next(s, registers, needle);
}

/* clang-format off */
#define COMMON_OPERATIONS(X) \
    X(MOVE) X(ADD) X(ADD_SHIFTED) X(SUBTRACT) X(AND) X(AND_NOT) X(OR) X(XOR) X(MULTIPLY) \
    X(SHIFT_LEFT) X(SHIFT_RIGHT) X(SHIFT_RIGHT_SIGNED) X(ROTATE_RIGHT) X(EXTRACT) \
    X(EXTRACT_SIGNED) X(MINIMUM_SIGNED) X(MAXIMUM_SIGNED) X(NOT_EQUAL) X(ADD_CHECKED) \
    X(SUBTRACT_CHECKED) X(MULTIPLY_LONG) X(MULTIPLY_LONG_SIGNED) X(ACCUMULATE_LONG) \
    X(ACCUMULATE_LONG_SIGNED) X(FLAGS_ADD) X(FLAGS_SUBTRACT) X(FLAGS_VALUE) X(FLAGS_CARRY_BIT) \
    X(ADD_CARRY) X(SUBTRACT_CARRY)
#define CONDITIONS(X) \
    X(EQ) X(NE) X(CS) X(CC) X(MI) X(PL) X(VS) X(VC) X(HI) X(LS) X(GE) X(LT) X(GT) X(LE) X(ALWAYS)
/* clang-format on */

#define OPERATION(name, code, a, b)             \
    static STITCH(name)                         \
    {                                           \
        operate(code, registers, &s->op, a, b); \
        return next(s, registers, needle);      \
    }
#define OPERATION_FORMS(name)                                                      \
    OPERATION(registers_##name, IR_##name, registers[s->op.a], registers[s->op.b]) \
    OPERATION(constant_a_##name, IR_##name, s->op.constant, registers[s->op.b])    \
    OPERATION(constant_b_##name, IR_##name, registers[s->op.a], s->op.constant)
COMMON_OPERATIONS(OPERATION_FORMS)
OPERATION(any_operation, s->op.code, ir_operand(registers, &s->op, s->op.a),
          ir_operand(registers, &s->op, s->op.b))

static stitch_function *for_operation(const struct ir_op *op)
{
#define ROW(name) [IR_##name] = {registers_##name, constant_a_##name, constant_b_##name},
    static stitch_function *const forms[IR_LOAD][4] = {COMMON_OPERATIONS(ROW)};
    stitch_function *form = forms[op->code][(op->a == IR_CONSTANT) + 2 * (op->b == IR_CONSTANT)];
    return form != NULL ? form : any_operation;
}

static inline bool holds(const uint32_t *registers, enum ir_condition condition)
{
    bool n_is_v = registers[IR_N] == registers[IR_V];
    const bool first_of_pair[] = {
        registers[IR_Z],
        registers[IR_C],
        registers[IR_N],
        registers[IR_V],
        registers[IR_C] > registers[IR_Z],
        n_is_v,
        n_is_v > registers[IR_Z],
        true,
    };
    return first_of_pair[condition / 2] != (condition % 2);
}

#define CONDITION_FORMS(name)                                                                 \
    static STITCH(leave_if_##name)                                                            \
    {                                                                                         \
        return leave_if(holds(registers, IR_##name), s, registers, needle);                   \
    }                                                                                         \
    static STITCH(skip_unless_##name)                                                         \
    {                                                                                         \
        return next(holds(registers, IR_##name) ? s : s + s->op.constant, registers, needle); \
    }
CONDITIONS(CONDITION_FORMS)

stitch_function *stitch_leaving_if(enum ir_condition condition)
{
#define LEAVING(name) [IR_##name] = leave_if_##name,
    static stitch_function *const forms[] = {CONDITIONS(LEAVING)};
    return forms[condition];
}

stitch_function *stitch_skipping_unless(enum ir_condition condition)
{
#define SKIPPING(name) [IR_##name] = skip_unless_##name,
    static stitch_function *const forms[] = {CONDITIONS(SKIPPING)};
    return forms[condition];
}

static inline uint8_t *reach(const struct needle *needle, bool write, uint32_t address,
                             unsigned access, unsigned bytes)
{
    if ((access & IR_ACCESS_MUST_ALIGN) != 0 && (address & ((access & IR_ACCESS_SIZE) - 1)) != 0) {
        return NULL;
    }
    return space_direct(needle->space, needle->map, write, address, bytes);
}

static inline bool transfer(const struct stitch *s, uint32_t *registers,
                            const struct needle *needle, bool write, unsigned size)
{
    uint8_t *bytes = reach(needle, write, ir_access_address(registers, &s->op),
                           (s->op.aux & IR_ACCESS_MUST_ALIGN) | size, size);
    if (bytes == NULL) {
        return false;
    }
    if (write) {
        write_bytes(bytes, size, registers[s->op.d]);
    } else {
        unsigned sign = size < 4 ? s->op.aux & IR_ACCESS_SIGNED : 0;
        registers[s->op.d] = extend_loaded(read_bytes(bytes, size), sign | size);
    }
    return true;
}

static inline bool transfer_words(const struct stitch *s, uint32_t *registers,
                                  const struct needle *needle, bool write)
{
    uint8_t *bytes =
        reach(needle, write, ir_access_address(registers, &s->op), s->op.aux, s->bytes);
    if (bytes == NULL) {
        return false;
    }
    const uint32_t extra = 1U << (IR_MAX_MULTIPLE - 1);
    for (uint32_t list = s->op.list | (s->op.b != IR_NONE ? extra : 0); list != 0;
         list &= list - 1) {
        uint32_t *reg = &registers[list == extra ? s->op.b : s->op.d + __builtin_ctz(list)];
        if (write) {
            write_bytes(bytes, 4, *reg);
        } else {
            *reg = read_bytes(bytes, 4);
        }
        bytes += 4;
    }
    return true;
}

#define ACCESS(name, done)                              \
    static STITCH(name)                                 \
    {                                                   \
        return leave_if(!(done), s, registers, needle); \
    }
ACCESS(load_1, transfer(s, registers, needle, false, 1))
ACCESS(load_2, transfer(s, registers, needle, false, 2))
ACCESS(load_4, transfer(s, registers, needle, false, 4))
ACCESS(store_1, transfer(s, registers, needle, true, 1))
ACCESS(store_2, transfer(s, registers, needle, true, 2))
ACCESS(store_4, transfer(s, registers, needle, true, 4))
ACCESS(load_words, transfer_words(s, registers, needle, false))
ACCESS(store_words, transfer_words(s, registers, needle, true))

static stitch_function *for_access(const struct ir_op *op)
{
    static stitch_function *const loads[] = {[1] = load_1, [2] = load_2, [4] = load_4};
    static stitch_function *const stores[] = {[1] = store_1, [2] = store_2, [4] = store_4};
    if (ir_is_multiple(op)) {
        return ir_is_store(op) ? store_words : load_words;
    }
    return (ir_is_store(op) ? stores : loads)[op->aux & IR_ACCESS_SIZE];
}

static STITCH(any_float)
{
    registers[s->op.d] =
        interpreter_float(registers, &s->op, ir_operand(registers, &s->op, s->op.a),
                          ir_operand(registers, &s->op, s->op.b));
    return next(s, registers, needle);
}

union number {
    uint32_t bits;
    float value;
};

/* Normal, and not so near the smallest normal numbers that it may have been rounded up to them. */
static inline bool is_ordinary(union number number)
{
    const uint32_t exponent = number.bits >> (FLT_MANT_DIG - 1) & UINT8_MAX;
    return exponent > 1 && exponent < UINT8_MAX;
}

/* Between ordinary numbers the host gives Arm's result, and the only flag is one that is set. */
#define ARITHMETIC(name, sign)                                                       \
    static STITCH(name)                                                              \
    {                                                                                \
        union number a = {registers[s->op.a]};                                       \
        union number b = {registers[s->op.b]};                                       \
        if (!needle->host_rounds_to_nearest || !is_ordinary(a) || !is_ordinary(b) || \
            (registers[IR_FLOAT_STATUS] & FLOAT_INEXACT) == 0) {                     \
            return any_float(s, registers, needle);                                  \
        }                                                                            \
        union number result = {.value = a.value sign b.value};                       \
        if (!is_ordinary(result)) {                                                  \
            return any_float(s, registers, needle);                                  \
        }                                                                            \
        registers[s->op.d] = result.bits;                                            \
        return next(s, registers, needle);                                           \
    }
ARITHMETIC(float_add, +)
ARITHMETIC(float_subtract, -)
ARITHMETIC(float_multiply, *)
ARITHMETIC(float_divide, /)

static stitch_function *for_float(const struct ir_op *op, uint32_t mode)
{
    static stitch_function *const arithmetic[] = {float_add, float_subtract, float_multiply,
                                                  float_divide};
    bool on_host = op->code <= IR_FLOAT_DIVIDE && (mode & IR_MODE_HOST_FLOAT) != 0;
    return on_host ? arithmetic[op->code - IR_FLOAT_ADD] : any_float;
}

static STITCH(leave_if_below)
{
    return leave_if(registers[s->op.a] + s->op.constant < registers[s->op.b], s, registers, needle);
}

stitch_function *stitch_for(const struct ir_op *op, uint32_t mode)
{
    if (op->code < IR_LOAD) {
        return for_operation(op);
    }
    if (ir_is_access(op)) {
        return for_access(op);
    }
    if (ir_is_float(op)) {
        return for_float(op, mode);
    }
    return op->code == IR_HELPER_IF_ZERO ? stitch_leave_if_zero : leave_if_below;
}

STITCH(stitch_leave_if_zero)
{
    return leave_if(registers[s->op.a] == 0, s, registers, needle);
}

STITCH(stitch_leave_unless_zero)
{
    return leave_if(registers[s->op.a] != 0, s, registers, needle);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
STITCH(stitch_jump)
{
    needle->jump_target = registers[s->op.a];
    return s;
}

STITCH(stitch_expect)
{
    needle->jump_target = registers[s->op.a];
    return leave_if(needle->jump_target != s->op.constant, s, registers, needle);
}

STITCH(stitch_charge)
{
    needle->extra_cycles += s->op.constant;
    return next(s, registers, needle);
}

STITCH(stitch_count_way)
{
    feedback_note_edge(needle->machine, s->op.constant, s->op.aux);
    return next(s, registers, needle);
}

STITCH(stitch_count_target)
{
    feedback_note_edge(needle->machine, s->op.constant, registers[s->op.a]);
    return next(s, registers, needle);
}
