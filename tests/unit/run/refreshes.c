/* A wait that refreshes a watchdog of about half a millisecond, on either family. */
#include "runtime.h"

#ifdef NORDIC
#define WDT_START REG32(0x40010000)
#define WDT_CRV REG32(0x40010504)
#define REFRESH REG32(0x40010600)
#define REFRESH_KEY 0x6e524635

static void start_watchdog(void)
{
    WDT_CRV = 15;
    WDT_START = 1;
}
#else
#define IWDG_RLR REG32(0x40003008)
#define REFRESH REG32(0x40003000)
#define REFRESH_KEY 0xaaaa

static void start_watchdog(void)
{
    enum {
        START_KEY = 0xcccc,
        UNLOCK_KEY = 0x5555,
    };
    REFRESH = START_KEY;
    REFRESH = UNLOCK_KEY;
    IWDG_RLR = 3;
}
#endif

static volatile bool is_ready;

int main(void)
{
    start_watchdog();
    while (!is_ready) {
        REFRESH = REFRESH_KEY;
    }
    return 1;
}
