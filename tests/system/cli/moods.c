/* Firmware that ends in whichever way its input asks for: each byte is one thing to do. */
#include "runtime.h"

#define USART2_SR REG32(0x40004400)
#define USART2_BRR REG32(0x40004408)

enum {
    SYS_WRITEC = 0x03,
    SYS_READC = 0x07,
    SR_TXE = 1 << 7,
    STACKED_PC = 6,
};

static volatile uint32_t counter;
static volatile bool recovers;

/* Steps over the two-byte instruction that faulted, or else stays here. */
__attribute__((used)) static void handle_fault(uint32_t *frame)
{
    while (!recovers) {
    }
    frame[STACKED_PC] += 2;
}

__attribute__((naked)) void HardFault_Handler(void)
{
    __asm__("mov r0, sp\n b handle_fault");
}

__attribute__((noinline)) static void trap(bool recover)
{
    recovers = recover;
    __asm__ volatile("udf #0" ::: "memory");
}

__attribute__((noinline)) static void await_unclocked_uart(void)
{
    while ((USART2_SR & SR_TXE) == 0) {
    }
}

__attribute__((noinline)) static void set_up_unclocked_uart(void)
{
    USART2_BRR = 139;
}

static void print_every_byte(void)
{
    for (unsigned value = 0; value <= UINT8_MAX; value++) {
        uint8_t byte = (uint8_t)value;
        semihost_call(SYS_WRITEC, &byte);
    }
}

static _Noreturn void count_for_ever(const char *each_time)
{
    semihost_print("counting\n");
    for (;;) {
        counter++;
        if (each_time != NULL) {
            semihost_print(each_time);
        }
    }
}

int main(void)
{
    for (;;) {
        char order = (char)semihost_call(SYS_READC, NULL);
        switch (order) {
        case '0':
        case '7':
            return order - '0';
        case 'b':
            print_every_byte();
            break;
        case 'c':
            count_for_ever(NULL);
        case 'C':
            count_for_ever("more and more and more\n");
        case 'f':
        case 'r':
            trap(order == 'r');
            break;
        case 'g':
            set_up_unclocked_uart();
            break;
        case 's':
            await_unclocked_uart();
            break;
        default:
            semihost_print((const char[]){'<', order, '>', '\0'});
        }
    }
}
