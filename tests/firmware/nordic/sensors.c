/* RNG, TEMP and the nRF51's ADC. */
#include "tests/firmware/nordic/nrf.h"

static uint32_t measure(uint32_t block)
{
    stopwatch_start();
    NRF(block, SENSOR_START) = 1;
    await(block, SENSOR_READY);
    return NRF(block, SENSOR_RESULT);
}

static void check_rng(void)
{
    const uint32_t stop_shortcut = 1;
    const uint32_t bias_correction = 1;
    NRF(RNG, SHORTS) = stop_shortcut;
    measure(RNG);
    CHECK_ELAPSED(BY_CHIP(167, 128 + 30));
    delay_us(1000);
    CHECK_EQ(NRF(RNG, SENSOR_READY), 0);

    NRF(RNG, SHORTS) = 0;
    NRF(RNG, SENSOR_CONFIG) = bias_correction;
    measure(RNG);
    stopwatch_start();
    uint32_t ones = 0;
    for (unsigned i = 0; i < 128; i++) {
        await(RNG, SENSOR_READY);
        ones += __builtin_popcount(NRF(RNG, SENSOR_RESULT));
    }
    uint32_t expected_us = 128 * BY_CHIP(677, 120);
    CHECK_RANGE(stopwatch_us(), expected_us - SLACK_US, expected_us + 2 * SLACK_US);
    CHECK_RANGE(ones, 448, 576);

    /* It runs on while nobody clears its event. */
    uint32_t first = NRF(RNG, SENSOR_RESULT);
    unsigned changes = 0;
    for (unsigned i = 0; i < 8; i++) {
        delay_us(1000);
        changes += NRF(RNG, SENSOR_RESULT) != first;
    }
    CHECK_RANGE(changes, 6, 8);
}

static void check_adc(void)
{
    const uint32_t ten_bits = 2;
    const uint32_t third_of_supply = 6 << 2;
    const uint32_t third_of_ain4 = 2 << 2 | 1 << 12; /* P0.03 */
    const uint32_t against_third_of_supply = 3 << 5;
    NRF(ADC, ENABLE) = 1;

    NRF(ADC, SENSOR_CONFIG) = third_of_supply;
    CHECK_EQ(measure(ADC), 234); /* 1.1 V of 1.2 V */
    CHECK_ELAPSED(20);

    NRF(ADC, SENSOR_CONFIG) = ten_bits | third_of_ain4 | against_third_of_supply;
    CHECK_EQ(measure(ADC), 1023);
    CHECK_ELAPSED(68);
    NRF(P0, NTH(GPIO_PIN_CNF, 3)) = PIN_OUTPUT;
    CHECK_EQ(measure(ADC), 0);
}

int main(void)
{
    CHECK_EQ(measure(TEMP), 25 * 4);
    CHECK_ELAPSED(36);
    check_rng();
    if (!IS_NRF52) {
        check_adc();
    }
    return 0;
}
