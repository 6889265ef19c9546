/* Indirect branches: a stack machine that dispatches by a switch and calls through pointers. */
#include "tests/bench/workload.h"

enum opcode {
    PUSH,
    LOAD,
    STORE,
    ADD,
    SUBTRACT,
    MULTIPLY,
    AND,
    SHIFT_RIGHT,
    CALL,
    JUMP,
    JUMP_IF_ZERO,
    HALT,
};

enum variable {
    NUMBER,
    TOTAL,
    VARIABLE_COUNT,
};

enum function {
    MAXIMUM,
    MIX,
    COMMON_DIVISOR,
};

enum label {
    LOOP = 0,
    EVEN = 14,
    NEXT = 17,
    DONE = 29,
};

struct instruction {
    uint8_t opcode;
    uint8_t operand;
};

/* Follows NUMBER's Collatz sequence down to 1, and folds each term into TOTAL. */
/* clang-format off */
static const struct instruction program[] = {
    [LOOP] = {LOAD, NUMBER}, {PUSH, 1}, {SUBTRACT, 0}, {JUMP_IF_ZERO, DONE},
             {LOAD, NUMBER}, {PUSH, 1}, {AND, 0}, {JUMP_IF_ZERO, EVEN},
             {LOAD, NUMBER}, {PUSH, 3}, {MULTIPLY, 0}, {PUSH, 1}, {ADD, 0}, {JUMP, NEXT},
    [EVEN] = {LOAD, NUMBER}, {PUSH, 1}, {SHIFT_RIGHT, 0},
    [NEXT] = {STORE, NUMBER},
             {LOAD, TOTAL}, {LOAD, NUMBER}, {PUSH, 60}, {CALL, COMMON_DIVISOR},
             {PUSH, 2}, {CALL, MAXIMUM}, {LOAD, NUMBER}, {ADD, 0},
             {CALL, MIX}, {STORE, TOTAL}, {JUMP, LOOP},
    [DONE] = {HALT, 0},
};
/* clang-format on */

static uint32_t maximum(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
    while (b != 0) {
        uint32_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

static uint32_t (*const functions[])(uint32_t, uint32_t) = {
    [MAXIMUM] = maximum,
    [MIX] = mix,
    [COMMON_DIVISOR] = common_divisor,
};

static uint32_t stack[8];

static void interpret(uint32_t *variables)
{
    uint32_t *top = stack;
    for (const struct instruction *next = program;;) {
        struct instruction instruction = *next++;
        switch (instruction.opcode) {
        case PUSH:
            *++top = instruction.operand;
            break;
        case LOAD:
            *++top = variables[instruction.operand];
            break;
        case STORE:
            variables[instruction.operand] = *top--;
            break;
        case ADD:
            top--;
            top[0] += top[1];
            break;
        case SUBTRACT:
            top--;
            top[0] -= top[1];
            break;
        case MULTIPLY:
            top--;
            top[0] *= top[1];
            break;
        case AND:
            top--;
            top[0] &= top[1];
            break;
        case SHIFT_RIGHT:
            top--;
            top[0] >>= top[1];
            break;
        case CALL:
            top--;
            top[0] = functions[instruction.operand](top[0], top[1]);
            break;
        case JUMP:
            next = &program[instruction.operand];
            break;
        case JUMP_IF_ZERO:
            if (*top-- == 0) {
                next = &program[instruction.operand];
            }
            break;
        default:
            return;
        }
    }
}

static uint32_t run(uint32_t rounds)
{
    uint32_t variables[VARIABLE_COUNT] = {0};
    for (uint32_t round = 0; round < rounds; round++) {
        variables[NUMBER] = 27 + round;
        interpret(variables);
    }
    return variables[TOTAL];
}

const struct workload workload_bytecode = {"bytecode", "indirect", 4000, run};
