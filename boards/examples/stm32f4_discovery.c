/* The STM32F4 Discovery: USART2 on PA2 and PA3, with the chip on its 16 MHz internal oscillator. */
#include "board.h"
#include "serial.h"

#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB1ENR REGISTER(0x40023840)

#define GPIOA_MODER REGISTER(0x40020000)
#define GPIOA_AFRL REGISTER(0x40020020)

#define USART2_SR REGISTER(0x40004400)
#define USART2_DR REGISTER(0x40004404)
#define USART2_BRR REGISTER(0x40004408)
#define USART2_CR1 REGISTER(0x4000440c)

enum {
    AHB1ENR_GPIOAEN = 1 << 0,
    APB1ENR_USART2EN = 1 << 17,
    PIN_TX = 2,
    PIN_RX = 3,
    MODE_ALTERNATE = 2,
    FUNCTION_USART2 = 7,
    SR_RXNE = 1 << 5,
    SR_TXE = 1 << 7,
    CR1_RE = 1 << 2,
    CR1_TE = 1 << 3,
    CR1_RXNEIE = 1 << 5,
    CR1_TXEIE = 1 << 7,
    CR1_UE = 1 << 13,
    PCLK1_HZ = 16000000,
    BAUD = 115200,
    IRQ_USART2 = 38,
};

const char board_name[] = "the STM32F4 Discovery";

static void route_to_usart2(unsigned pin)
{
    GPIOA_AFRL |= FUNCTION_USART2 << 4 * pin;
    GPIOA_MODER |= MODE_ALTERNATE << 2 * pin;
}

void uart_init(void)
{
    RCC_AHB1ENR |= AHB1ENR_GPIOAEN;
    RCC_APB1ENR |= APB1ENR_USART2EN;
    (void)RCC_APB1ENR; /* a clock takes a moment to arrive */
    route_to_usart2(PIN_TX);
    route_to_usart2(PIN_RX);

    USART2_BRR = (PCLK1_HZ + BAUD / 2) / BAUD;
    USART2_CR1 = CR1_UE | CR1_TE | CR1_RE;
    enable_irq(IRQ_USART2);
}

void uart_send(uint8_t byte)
{
    USART2_DR = byte;
    USART2_CR1 |= CR1_TXEIE;
}

void uart_listen(void)
{
    USART2_CR1 |= CR1_RXNEIE;
}

static void usart2_handler(void)
{
    uint32_t status = USART2_SR;
    uint32_t control = USART2_CR1;
    if ((status & SR_TXE) != 0 && (control & CR1_TXEIE) != 0) {
        USART2_CR1 &= ~CR1_TXEIE;
        serial_sent();
    }
    if ((status & SR_RXNE) != 0 && (control & CR1_RXNEIE) != 0) {
        USART2_CR1 &= ~CR1_RXNEIE;
        serial_received((uint8_t)USART2_DR);
    }
}

DEVICE_VECTORS static const handler device_vectors[] = {[IRQ_USART2] = usart2_handler};
