/* Control flow and calling conventions: setjmp, variable arguments, switch tables, structures by
 * value, arrays on the stack, exit handlers, and atomics where the core has them. */
#include "sequence.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static jmp_buf escape;

/* NOLINTBEGIN(misc-no-recursion): deep stacks are what is being tested */
static NOINLINE int descend(int depth, int limit, int weight)
{
    if (depth == limit) {
        longjmp(escape, depth);
    }
    return depth > 20 ? weight : weight + descend(depth + 1, limit, weight + 3) / weight;
}

static NOINLINE unsigned ackermann(unsigned m, unsigned n)
{
    if (m == 0) {
        return n + 1;
    }
    return ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}
/* NOLINTEND(misc-no-recursion) */

static NOINLINE int escape_from(int limit)
{
    switch (setjmp(escape)) {
    case 0:
        return descend(1, limit, 1) > 0 ? 0 : -1;
    case 1:
        return 100;
    default:
        return 200;
    }
}

/* The sum lives in a callee-saved register, which longjmp must bring back. No float does: neither
 * library's setjmp saves the FPU's registers. */
static void jumps(void)
{
    int sum = 0;
    for (int limit = 1; limit < 30; limit += 7) {
        sum += escape_from(limit) + limit;
        printf("jump %d\n", sum);
    }
    printf("ackermann %u\n", ackermann(2, 5 + next_word() % 8));
}

struct point {
    float x;
    float y;
    float z;
};

struct reading {
    uint8_t channel;
    int64_t value;
    int16_t history[9];
};

static NOINLINE double sum_of(const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    double sum = 0;
    for (; *types != '\0'; types++) {
        sum *= 2;
        if (*types == 'i') {
            sum += va_arg(arguments, int);
        } else if (*types == 'l') {
            sum += (double)va_arg(arguments, long long);
        } else if (*types == 'p') {
            sum += (double)va_arg(arguments, struct point).z;
        } else {
            sum += va_arg(arguments, double);
        }
    }
    va_end(arguments);
    return sum;
}

static NOINLINE struct point cross(struct point a, struct point b)
{
    return (struct point){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static NOINLINE struct reading record(int8_t bias, struct reading reading, int64_t value)
{
    reading.history[reading.channel++ % 9] = (int16_t)(reading.value + bias);
    reading.value += value;
    return reading;
}

static NOINLINE unsigned count_primes(unsigned limit)
{
    uint8_t *composite = __builtin_alloca(limit);
    for (unsigned n = 0; n < limit; n++) {
        composite[n] = 0;
    }
    unsigned count = 0;
    for (unsigned n = 2; n < limit; n++) {
        count += !composite[n];
        for (unsigned multiple = 2 * n; multiple < limit; multiple += n) {
            composite[multiple] = 1;
        }
    }
    return count;
}

static void calls(void)
{
    float scale = (float)(next_word() % 16);
    struct point normal = cross((struct point){1, scale, 3}, (struct point){-2, 0.5F, scale});
    printf("cross %g %g %g\n", (double)normal.x, (double)normal.y, (double)normal.z);
    printf("sum %.2f\n", sum_of("ilidpidl", 1, 1LL << 33, -3, 0.25, normal, 'a', 1e3, -5LL));
    struct reading reading = {0};
    for (int i = 0; i < 12; i++) {
        reading = record((int8_t)-i, reading, (int64_t)next_word() * -3);
    }
    printf("reading %d %lld %d\n", reading.channel, (long long)reading.value, reading.history[2]);
    printf("primes %u\n", count_primes(200 + next_word() % 100));
}

static NOINLINE uint32_t apply(uint32_t operation, uint32_t value)
{
    switch (operation) {
    case 0:
        return value + 17;
    case 1:
        return value * 3;
    case 2:
        return value ^ value >> 7;
    case 3:
    case 4:
        return ~value - operation;
    case 5:
        return value << 5 | value >> 27;
    case 6:
        return value / 3 + next_word();
    case 8:
        return (uint32_t)fold(value, next_wide());
    case 9:
        return value + count_primes(8 + value % 16);
    case 10:
        return value + (uint32_t)(int8_t)value;
    default:
        return value - 1;
    }
}

static void switches(void)
{
    uint32_t value = 1;
    for (int i = 1; i <= 400; i++) {
        value = apply(next_word() % 13, value);
        if (i % 100 == 0) {
            printf("switch %08x\n", (unsigned)value);
        }
    }
}

/* ARMv6-M has no exclusive accesses, and its libraries nothing to stand in for them. */
#ifndef __ARM_ARCH_6M__
#define ATOMIC _Atomic
#define replace_if_equal atomic_compare_exchange_strong
#else
#define ATOMIC volatile
static int replace_if_equal(volatile unsigned *word, unsigned *expected, unsigned desired)
{
    unsigned found = *word;
    int equal = found == *expected;
    *word = equal ? desired : found;
    *expected = found;
    return equal;
}
#endif

static void atomics(void)
{
    static ATOMIC unsigned word;
    static ATOMIC uint16_t half;
    static ATOMIC uint8_t byte;
    for (unsigned i = 0; i < 6; i++) {
        word += next_word();
        half ^= (uint16_t)next_word();
        byte -= 100;
        atomic_thread_fence(memory_order_seq_cst);
        unsigned expected = word + i % 2;
        int replaced = replace_if_equal(&word, &expected, i);
        printf("atomic %d %u %u %d %d\n", replaced, expected, word, half, byte);
    }
}

static void say_goodbye(void)
{
    printf("goodbye, with no newline to flush it");
}

int main(void)
{
    if (atexit(say_goodbye) != 0) {
        return 1;
    }
    jumps();
    calls();
    switches();
    atomics();
    return 0;
}
