/* Firmware with a bug behind each way in other than a UART. */
#include "port.h"
#include "styles.h"

enum {
    PACKET_BYTES = 24,
    CHIP_SELECT = 1 << 3, /* PE3, of the board's accelerometer */
    READ_OUT_X = 0xa8,
    KEYS = 0xf, /* PB0 to PB3 */
    ANALOG_CHANNEL = 1,
    BAD_ADDRESS = 0x30000000,
};

uint8_t packet[PACKET_BYTES];
static volatile uint32_t result;

void SysTick_Handler(void)
{
}

__attribute__((noipa)) void parse(const uint8_t *bytes, unsigned size)
{
    if (size >= 6 && __builtin_memcmp(bytes, "RIFF", 4) == 0 &&
        (bytes[4] << 8 | bytes[5]) == 0x1234) {
        result = REG32(BAD_ADDRESS); /* <- buffer */
    }
}

static uint8_t exchange(uint8_t byte)
{
    SPI1->DR = byte;
    while ((SPI1->SR & SPI_SR_RXNE) == 0) {
    }
    return (uint8_t)SPI1->DR;
}

__attribute__((noipa)) void raise_alarm(void)
{
    result++; /* <- part */
}

static void watch_accelerometer(void)
{
    RCC->APB2ENR |= RCC_APB2ENR_SPI1EN;
    GPIOE->BSRR = CHIP_SELECT;
    GPIOE->MODER |= 1 << 6;
    GPIOA->AFR[0] |= 5 << 20 | 5 << 24 | 5 << 28;
    GPIOA->MODER |= 2 << 10 | 2 << 12 | 2 << 14;
    SPI1->CR1 = SPI_CR1_BR_DIV32 | SPI_CR1_SSM | SPI_CR1_SSI | SPI_CR1_MSTR | SPI_CR1_SPE;
    for (;; wait_for_interrupt()) {
        GPIOE->BSRR = CHIP_SELECT << 16;
        exchange(READ_OUT_X);
        uint8_t low = exchange(0);
        int16_t x = (int16_t)(exchange(0) << 8 | low);
        GPIOE->BSRR = CHIP_SELECT;
        if (x == -12345) {
            raise_alarm();
        }
    }
}

/* A combination lock, which waits for as long as all of its keys are held. */
static void watch_keys(void)
{
    for (unsigned step = 0;; wait_for_interrupt()) {
        unsigned keys = GPIOB->IDR & KEYS;
        while ((GPIOB->IDR & KEYS) == KEYS) {
        }
        if (step == 2 && keys == 6) {
            result = REG32(BAD_ADDRESS); /* <- pins */
        }
        if (step == 1 && keys == 9) {
            result = step = 2;
        } else {
            step = keys == 3;
        }
    }
}

/* A narrow band, right after a high reading. */
static void watch_voltage(void)
{
    GPIOA->MODER |= 3 << 2 * ANALOG_CHANNEL;
    RCC->APB2ENR |= RCC_APB2ENR_ADC1EN;
    ADC1->SQR3 = ANALOG_CHANNEL;
    ADC1->CR2 = ADC_CR2_ADON;
    for (uint32_t last = 0;;) {
        wait_for_interrupt();
        ADC1->CR2 |= ADC_CR2_SWSTART;
        while ((ADC1->SR & ADC_SR_EOC) == 0) {
        }
        uint32_t reading = ADC1->DR;
        if (last > 3500 && reading > 1000 && reading < 1100) {
            result = REG32(BAD_ADDRESS); /* <- analog */
        }
        last = reading;
    }
}

int main(void)
{
    RCC->AHB1ENR |= RCC_AHB1ENR_GPIOAEN | RCC_AHB1ENR_GPIOBEN | RCC_AHB1ENR_GPIOEEN;
    tick_start();
    switch (REG8(SETTING_ADDRESS)) {
    case WAY_IN_PART:
        watch_accelerometer();
        break;
    case WAY_IN_PINS:
        watch_keys();
        break;
    case WAY_IN_ANALOG:
        watch_voltage();
        break;
    default:
        parse(packet, 0);
        break;
    }
    for (;;) {
        wait_for_interrupt();
    }
}
