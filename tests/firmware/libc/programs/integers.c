/* Arithmetic of every width, bit-fields, packed structures and loops that invite unrolling. */
#include "sequence.h"

#include <stdio.h>
#include <string.h>

enum {
    TRIALS = 200
};

static void print_digest(const char *name, uint64_t digest)
{
    printf("%s %016llx\n", name, (unsigned long long)digest);
}

static void wide_arithmetic(void)
{
    uint64_t sums = 0;
    uint64_t quotients = 0;
    uint64_t shifts = 0;
    for (int i = 0; i < TRIALS; i++) {
        uint64_t a = next_wide();
        uint64_t b = next_wide();
        int64_t negative = -(int64_t)(a >> 1);
        int64_t divisor = (int64_t)(i % 2 == 0 ? b : 0 - b);
        sums = fold(fold(fold(sums, a + b), a - b), a * b);
        sums = fold(sums, (a < b) + 2U * (negative < divisor));
        sums = fold(sums, (uint64_t)((int64_t)(int32_t)a * (int32_t)b) + a);
        quotients = fold(fold(fold(quotients, a / b), a % b), a / 1000000007);
        quotients =
            fold(quotients, (uint64_t)(negative / divisor) ^ (uint64_t)(negative % divisor));
        unsigned count = next_word() % 64;
        shifts = fold(fold(fold(shifts, a << count), a >> count), (uint64_t)(negative >> count));
    }
    print_digest("wide sums", sums);
    print_digest("wide quotients", quotients);
    print_digest("wide shifts", shifts);
}

static int32_t clamp(int32_t value, int32_t low, int32_t high)
{
    if (value < low) {
        return low;
    }
    return value > high ? high : value;
}

static void narrow_arithmetic(void)
{
    uint64_t results = 0;
    uint64_t overflows = 0;
    uint64_t bits = 0;
    for (int i = 0; i < TRIALS; i++) {
        uint32_t a = next_word();
        uint32_t b = (uint32_t)next_wide() | 1;
        int32_t small = (int16_t)a * (int16_t)(b >> 16) + (int8_t)b;
        results = fold(fold(results, a / b + a % 10), (uint32_t)(small / (int32_t)b + small % 7));
        results =
            fold(results, (uint32_t)(clamp(small >> 12, -32768, 32767) + clamp(small, 0, 255)));
        int32_t signed_result = 0;
        uint32_t unsigned_result = 0;
        overflows = fold(overflows, __builtin_add_overflow((int32_t)a, (int32_t)b, &signed_result));
        overflows = fold(overflows, __builtin_sub_overflow(a, b, &unsigned_result));
        overflows = fold(overflows, __builtin_mul_overflow(small, (int16_t)b, &signed_result));
        bits = fold(bits, (uint32_t)(__builtin_clz(b) + 32 * __builtin_ctz(a | 1U << 31)));
        bits = fold(bits, __builtin_bswap32(a) + __builtin_bswap16((uint16_t)b));
        bits = fold(bits, (a << b % 32 | a >> (32 - b % 32)) + (uint32_t)__builtin_popcount(a));
    }
    print_digest("narrow results", results);
    print_digest("overflows", overflows);
    print_digest("bits", bits);
}

struct control {
    unsigned enable : 1;
    signed trim : 5;
    unsigned divider : 11;
    signed offset : 15;
    unsigned long long serial : 41;
};

struct __attribute__((packed)) header {
    uint8_t type;
    uint32_t address;
    int16_t length;
    uint64_t time;
};

static void fields(void)
{
    static volatile struct control control;
    static struct header headers[5];
    for (size_t i = 0; i < sizeof headers / sizeof headers[0]; i++) {
        control.enable = !control.enable;
        control.trim = (int)(next_word() % 32) - 16;
        control.divider += next_word() % 2048;
        control.offset = control.trim * 1000;
        control.serial ^= next_wide();
        printf("%d %d %d %d %llu\n", control.enable, control.trim, control.divider, control.offset,
               (unsigned long long)control.serial);
        headers[i].type = (uint8_t)i;
        headers[i].address = next_word();
        headers[i].length = (int16_t)control.offset;
        headers[i].time += next_wide();
    }
    uint8_t bytes[sizeof headers];
    memcpy(bytes, headers, sizeof bytes);
    for (size_t i = 0; i < sizeof bytes; i++) {
        printf("%02x%s", bytes[i], (i + 1) % sizeof headers[0] == 0 ? "\n" : "");
    }
}

static void arrays(void)
{
    static int16_t samples[64];
    static uint8_t pixels[64];
    for (int i = 0; i < 64; i++) {
        samples[i] = (int16_t)next_word();
        pixels[i] = (uint8_t)next_word();
    }
    int64_t energy = 0;
    for (int i = 0; i < 64; i++) {
        energy += samples[i] * samples[63 - i];
        pixels[i] = (uint8_t)((pixels[i] + pixels[(i + 1) % 64] + 1) / 2);
    }
    int brightness = 0;
    for (int i = 0; i < 64; i++) {
        brightness += pixels[i] > 128 ? pixels[i] - 128 : 128 - pixels[i];
    }
    printf("energy %lld brightness %d\n", (long long)energy, brightness);
}

int main(void)
{
    wide_arithmetic();
    narrow_arithmetic();
    fields();
    arrays();
    return 0;
}
