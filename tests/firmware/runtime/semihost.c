/* Printing, exiting and checks, through semihosting and without a C library. */
#include "runtime.h"

enum {
    SYS_WRITE0 = 0x04,
    SYS_EXIT_EXTENDED = 0x20,
    STOPPED_APPLICATION_EXIT = 0x20026,
};

uint32_t semihost_call(uint32_t operation, const void *argument)
{
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

void semihost_print(const char *text)
{
    semihost_call(SYS_WRITE0, text);
}

static void print_number(uint32_t value, unsigned base, int least_digits)
{
    char text[sizeof "4294967295"];
    char *first = &text[sizeof text - 1];
    *first = '\0';
    for (int digits = 0; digits < least_digits || value != 0; digits++) {
        *--first = "0123456789abcdef"[value % base];
        value /= base;
    }
    semihost_print(first);
}

void semihost_print_hex(uint32_t value)
{
    print_number(value, 16, 8);
}

void semihost_print_decimal(uint32_t value)
{
    print_number(value, 10, 1);
}

void semihost_exit(int code)
{
    const uint32_t block[] = {STOPPED_APPLICATION_EXIT, (uint32_t)code};
    for (;;) {
        semihost_call(SYS_EXIT_EXTENDED, block);
    }
}

static void print_place(const char *file, unsigned line, const char *expression)
{
    semihost_print(file);
    semihost_print(":");
    semihost_print_decimal(line);
    semihost_print(": ");
    semihost_print(expression);
}

static void print_value(const char *before, uint32_t value)
{
    semihost_print(before);
    semihost_print_decimal(value);
    semihost_print(" (0x");
    semihost_print_hex(value);
    semihost_print(")");
}

void check_failed(const char *file, unsigned line, const char *condition)
{
    print_place(file, line, condition);
    semihost_print(" is false\n");
    semihost_exit(1);
}

void check_range(const char *file, unsigned line, const char *expression, uint32_t actual,
                 uint32_t low, uint32_t span)
{
    if (actual - low <= span) {
        return;
    }
    print_place(file, line, expression);
    print_value(" is ", actual);
    print_value(", not ", low);
    if (span != 0) {
        print_value(" to ", low + span);
    }
    semihost_print("\n");
    semihost_exit(1);
}
