/* CLOCK: start-up times, status registers and calibration. */
#include "tests/firmware/nordic/nrf.h"

static void check_crystal(void)
{
    CHECK_EQ(NRF(CLOCK, CLOCK_HFCLKSTAT), CLOCK_RUNNING);
    stopwatch_start();
    NRF(CLOCK, CLOCK_HFCLKSTART) = 1;
    CHECK_EQ(NRF(CLOCK, CLOCK_HFCLKRUN), 1);
    CHECK_EQ(NRF(CLOCK, CLOCK_HFCLKSTAT), CLOCK_RUNNING);
    await(CLOCK, CLOCK_HFCLKSTARTED);
    CHECK_ELAPSED(BY_CHIP(800, 360));
    CHECK_EQ(NRF(CLOCK, CLOCK_HFCLKSTAT), CLOCK_RUNNING | CLOCK_XTAL);
}

static void check_rc_and_calibration(void)
{
    CHECK_EQ(NRF(CLOCK, CLOCK_LFCLKSTAT), 0);
    stopwatch_start();
    lfclk_start();
    CHECK_ELAPSED(BY_CHIP(390, 600));
    CHECK_EQ(NRF(CLOCK, CLOCK_LFCLKSTAT), CLOCK_RUNNING);
    CHECK_EQ(NRF(CLOCK, CLOCK_LFCLKRUN), 1);

    NRF(CLOCK, CLOCK_CTIV) = 2;
    stopwatch_start();
    NRF(CLOCK, CLOCK_CAL) = 1;
    NRF(CLOCK, CLOCK_CTSTART) = 1;
    await(CLOCK, CLOCK_DONE);
    CHECK_ELAPSED(17000);
    await(CLOCK, CLOCK_CTTO);
    CHECK_RANGE(stopwatch_us(), 500000 - 31, 500000 + SLACK_US);
}

/* As Zephyr does: the RC oscillator serves until the crystal has started. */
static void check_change_to_crystal(void)
{
    NRF(CLOCK, CLOCK_LFCLKSRC) = CLOCK_XTAL;
    CHECK_EQ(NRF(CLOCK, CLOCK_LFCLKSRCCOPY), 0);
    stopwatch_start();
    NRF(RTC0, RTC_START) = 1;
    NRF(CLOCK, CLOCK_LFCLKSTART) = 1;
    CHECK_EQ(NRF(CLOCK, CLOCK_LFCLKSRCCOPY), CLOCK_XTAL);
    CHECK_EQ(NRF(CLOCK, CLOCK_LFCLKSTAT), CLOCK_RUNNING);
    while (NRF(CLOCK, CLOCK_LFCLKSTAT) != (CLOCK_RUNNING | CLOCK_XTAL)) {
    }
    CHECK_ELAPSED(250000);
    CHECK_EQ(NRF(CLOCK, CLOCK_LFCLKSTARTED), 1);
    CHECK_RANGE(NRF(RTC0, RTC_COUNTER), 8192, 8193);
}

int main(void)
{
    check_crystal();
    check_rc_and_calibration();
    if (IS_NRF52) {
        check_change_to_crystal();
    }
    NRF(CLOCK, CLOCK_HFCLKSTOP) = 1;
    NRF(CLOCK, CLOCK_LFCLKSTOP) = 1;
    CHECK_EQ(NRF(CLOCK, CLOCK_HFCLKSTAT), CLOCK_RUNNING);
    CHECK_EQ(NRF(CLOCK, CLOCK_LFCLKSTAT), 0);
    return 0;
}
