/* One small shell under many kinds of main loop. Two of its commands crash and two hang. The others
 * only look as if they might. */
#include "styles.h"
#include "port.h"

enum {
    LINE_BYTES = 16,
    SLOW_TURNS = 12000, /* about 6 ms */
    BLINK_TURNS = 500,
    SERVING_TICKS = 20,
    IDLE_LINE_TICKS = 4,
    TASK_STACK_WORDS = 256,
    FRAME_WORDS = 16, /* r4 to r11, and an exception's frame */
    SYS_READC = 7,
    AIRCR_RESET = 0x05fa0004,
    ICSR_PENDSVSET = 1 << 28,
    XPSR_THUMB = 1 << 24,
};

#define STYLE REG8(SETTING_ADDRESS)
#define SCB_ICSR REG32(0xe000ed04)
#define SCB_AIRCR REG32(0xe000ed0c)

static volatile uint32_t ticks;
static volatile uint32_t last_byte_tick;
static volatile bool is_ready;
static volatile uint32_t turns;

__attribute__((noinline)) static void delay(unsigned count)
{
    for (volatile unsigned i = 0; i < count; i++) {
    }
}

/* It waits for input somewhere new. */
static void confirm(void)
{
    while (STYLE == STYLE_SLEEPS && ring_is_empty()) {
    }
    if (STYLE == STYLE_SLEEPS && ring_take() == 'y') {
        port_print("done\n");
    }
}

__attribute__((noinline)) static void obey(const char *line)
{
    if (after_word(line, "peek") != NULL) {
        turns = REG32(0x30000000); /* <- peek */
    } else if (after_word(line, "poke") != NULL) {
        REG32(0x30000004) = 1; /* <- poke */
    } else if (after_word(line, "await") != NULL) {
        while (!is_ready) { /* <- await */
        }
    } else if (after_word(line, "count") != NULL) {
        for (volatile unsigned odd = 1; odd != 0; odd += 2) { /* <- count */
        }
    } else if (after_word(line, "slow") != NULL) {
        delay(SLOW_TURNS);
    } else if (after_word(line, "help") != NULL) {
        port_print("This answer is long enough to take several milliseconds on the wire.\n");
    } else if (after_word(line, "erase") != NULL) {
        confirm();
    }
}

/* Returns whether it ended a line. */
static bool take(uint8_t byte)
{
    static char line[LINE_BYTES];
    static unsigned size;
    if (byte == '\r' || byte == '\n') {
        line[size] = '\0';
        size = 0;
        obey(line);
        return true;
    }
    if (size < sizeof(line) - 1) {
        line[size++] = (char)byte;
    }
    return false;
}

static void take_all(void)
{
    while (!ring_is_empty()) {
        take(ring_take());
    }
}

void USART2_IRQHandler(void)
{
    uint8_t byte = (uint8_t)USART2->DR;
    last_byte_tick = ticks;
    if (STYLE == STYLE_HANDLER_ONLY) {
        take(byte);
    } else {
        ring_put(byte);
    }
}

void HardFault_Handler(void)
{
    if (STYLE == STYLE_RESETS_ON_FAULT) {
        port_print("fault\n");
        SCB_AIRCR = AIRCR_RESET;
    }
    for (;;) {
    }
}

/* ---- Two tasks, which take turns by the tick */

static uint32_t task_stack[TASK_STACK_WORDS] __attribute__((aligned(8)));
__attribute__((used)) static uint32_t *other_task;

void SysTick_Handler(void)
{
    ticks++;
    if (STYLE == STYLE_TASKS) {
        SCB_ICSR = ICSR_PENDSVSET;
    }
}

__attribute__((naked)) void PendSV_Handler(void)
{
    __asm__ volatile("push {r4-r11}\n ldr r0, =other_task\n ldr r1, [r0]\n mov r2, sp\n"
                     "str r2, [r0]\n mov sp, r1\n pop {r4-r11}\n bx lr");
}

static void sleep_for_ever(void)
{
    for (;;) {
        wait_for_interrupt();
    }
}

static void start_idle_task(void)
{
    other_task = &task_stack[TASK_STACK_WORDS - FRAME_WORDS];
    other_task[FRAME_WORDS - 2] = (uint32_t)sleep_for_ever & ~1U;
    other_task[FRAME_WORDS - 1] = XPSR_THUMB;
    tick_start();
}

/* ---- The main loops */

static void poll_register(void)
{
    if ((USART2->SR & USART_SR_RXNE) != 0) {
        take((uint8_t)USART2->DR);
    }
}

static void serve_on_ticks(void)
{
    tick_start();
    for (;;) {
        wait_for_interrupt();
        if (STYLE == STYLE_LATER_TICK ? ticks % SERVING_TICKS == 0
                                      : ticks - last_byte_tick == IDLE_LINE_TICKS) {
            take_all();
        }
    }
}

static void serve_by_polling(void)
{
    port_init(0);
    while (STYLE == STYLE_POLLS_REGISTER) {
        poll_register();
    }
    for (;;) {
        GPIOA->BSRR = 1 << 16;
        delay(BLINK_TURNS);
        poll_register();
    }
}

int main(void)
{
    delay(SLOW_TURNS);
    semihost_print("booted\n");
    if (STYLE == STYLE_POLLS_REGISTER || STYLE == STYLE_BLINKS) {
        serve_by_polling();
    }
    if (STYLE == STYLE_SEMIHOSTING) {
        usart2_route();
        USART2->BRR = CORE_HZ / 115200;
        USART2->CR1 = USART_CR1_UE | USART_CR1_TE;
        for (;;) {
            take((uint8_t)semihost_call(SYS_READC, NULL));
        }
    }
    if (STYLE == STYLE_CARELESS) {
        TIM2->ARR = 1;
    }
    if (STYLE != STYLE_DEAF) {
        port_init(USART_CR1_RXNEIE);
    }
    switch (STYLE) {
    case STYLE_COUNTS:
        for (;; turns++) {
            take_all();
        }
    case STYLE_LATER_TICK:
    case STYLE_IDLE_LINE:
        serve_on_ticks();
        break;
    case STYLE_TASKS:
        start_idle_task();
        break;
    case STYLE_CARELESS:
        delay(BLINK_TURNS);
        for (unsigned i = 0; i < 3; i++) {
            USART2->DR = '!';
        }
        break;
    case STYLE_EXITS:
        while (!take(ring_await())) {
        }
        return 0;
    case STYLE_ONE_SHOT:
        turns = ring_await();
        sleep_for_ever();
        break;
    case STYLE_DEAF:
    case STYLE_HANDLER_ONLY:
        sleep_for_ever();
        break;
    default:
        break;
    }
    for (;;) {
        take(ring_await());
    }
}
