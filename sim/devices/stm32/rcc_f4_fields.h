/* The fields of the STM32F405 and F407 clock controller (RM0090 section 7.3). */
#pragma once

#include "sim/core/device.h"

#define CR_FIELDS(FIELD)       \
    FIELD(CR, HSION, 0, 1)     \
    FIELD(CR, HSIRDY, 1, 1)    \
    FIELD(CR, HSITRIM, 3, 5)   \
    FIELD(CR, HSICAL, 8, 8)    \
    FIELD(CR, HSEON, 16, 1)    \
    FIELD(CR, HSERDY, 17, 1)   \
    FIELD(CR, HSEBYP, 18, 1)   \
    FIELD(CR, CSSON, 19, 1)    \
    FIELD(CR, PLLON, 24, 1)    \
    FIELD(CR, PLLRDY, 25, 1)   \
    FIELD(CR, PLLI2SON, 26, 1) \
    FIELD(CR, PLLI2SRDY, 27, 1)
FIELDS(CR);

#define PLLCFGR_FIELDS(FIELD)     \
    FIELD(PLLCFGR, PLLM, 0, 6)    \
    FIELD(PLLCFGR, PLLN, 6, 9)    \
    FIELD(PLLCFGR, PLLP, 16, 2)   \
    FIELD(PLLCFGR, PLLSRC, 22, 1) \
    FIELD(PLLCFGR, PLLQ, 24, 4)
FIELDS(PLLCFGR);

#define CFGR_FIELDS(FIELD)      \
    FIELD(CFGR, SW, 0, 2)       \
    FIELD(CFGR, SWS, 2, 2)      \
    FIELD(CFGR, HPRE, 4, 4)     \
    FIELD(CFGR, PPRE1, 10, 3)   \
    FIELD(CFGR, PPRE2, 13, 3)   \
    FIELD(CFGR, RTCPRE, 16, 5)  \
    FIELD(CFGR, MCO1, 21, 2)    \
    FIELD(CFGR, I2SSRC, 23, 1)  \
    FIELD(CFGR, MCO1PRE, 24, 3) \
    FIELD(CFGR, MCO2PRE, 27, 3) \
    FIELD(CFGR, MCO2, 30, 2)
FIELDS(CFGR);

#define CIR_FIELDS(FIELD)          \
    FIELD(CIR, LSIRDYF, 0, 1)      \
    FIELD(CIR, LSERDYF, 1, 1)      \
    FIELD(CIR, HSIRDYF, 2, 1)      \
    FIELD(CIR, HSERDYF, 3, 1)      \
    FIELD(CIR, PLLRDYF, 4, 1)      \
    FIELD(CIR, PLLI2SRDYF, 5, 1)   \
    FIELD(CIR, CSSF, 7, 1)         \
    FIELD(CIR, LSIRDYIE, 8, 1)     \
    FIELD(CIR, LSERDYIE, 9, 1)     \
    FIELD(CIR, HSIRDYIE, 10, 1)    \
    FIELD(CIR, HSERDYIE, 11, 1)    \
    FIELD(CIR, PLLRDYIE, 12, 1)    \
    FIELD(CIR, PLLI2SRDYIE, 13, 1) \
    FIELD(CIR, LSIRDYC, 16, 1)     \
    FIELD(CIR, LSERDYC, 17, 1)     \
    FIELD(CIR, HSIRDYC, 18, 1)     \
    FIELD(CIR, HSERDYC, 19, 1)     \
    FIELD(CIR, PLLRDYC, 20, 1)     \
    FIELD(CIR, PLLI2SRDYC, 21, 1)  \
    FIELD(CIR, CSSC, 23, 1)
FIELDS(CIR);

#define BDCR_FIELDS(FIELD)    \
    FIELD(BDCR, LSEON, 0, 1)  \
    FIELD(BDCR, LSERDY, 1, 1) \
    FIELD(BDCR, LSEBYP, 2, 1) \
    FIELD(BDCR, RTCSEL, 8, 2) \
    FIELD(BDCR, RTCEN, 15, 1) \
    FIELD(BDCR, BDRST, 16, 1)
FIELDS(BDCR);

#define CSR_FIELDS(FIELD)       \
    FIELD(CSR, LSION, 0, 1)     \
    FIELD(CSR, LSIRDY, 1, 1)    \
    FIELD(CSR, RMVF, 24, 1)     \
    FIELD(CSR, BORRSTF, 25, 1)  \
    FIELD(CSR, PINRSTF, 26, 1)  \
    FIELD(CSR, PORRSTF, 27, 1)  \
    FIELD(CSR, SFTRSTF, 28, 1)  \
    FIELD(CSR, IWDGRSTF, 29, 1) \
    FIELD(CSR, WWDGRSTF, 30, 1) \
    FIELD(CSR, LPWRRSTF, 31, 1)
FIELDS(CSR);

#define SSCGR_FIELDS(FIELD)        \
    FIELD(SSCGR, MODPER, 0, 13)    \
    FIELD(SSCGR, INCSTEP, 13, 15)  \
    FIELD(SSCGR, SPREADSEL, 30, 1) \
    FIELD(SSCGR, SSCGEN, 31, 1)
FIELDS(SSCGR);

#define PLLI2SCFGR_FIELDS(FIELD)     \
    FIELD(PLLI2SCFGR, PLLI2SN, 6, 9) \
    FIELD(PLLI2SCFGR, PLLI2SR, 28, 3)
FIELDS(PLLI2SCFGR);

/* A peripheral has the same bit in its bus's reset, enable and sleep-mode enable registers. */
#define AHB1_BITS(FIELD, reg, suffix) \
    FIELD(reg, GPIOA##suffix, 0, 1)   \
    FIELD(reg, GPIOB##suffix, 1, 1)   \
    FIELD(reg, GPIOC##suffix, 2, 1)   \
    FIELD(reg, GPIOD##suffix, 3, 1)   \
    FIELD(reg, GPIOE##suffix, 4, 1)   \
    FIELD(reg, GPIOF##suffix, 5, 1)   \
    FIELD(reg, GPIOG##suffix, 6, 1)   \
    FIELD(reg, GPIOH##suffix, 7, 1)   \
    FIELD(reg, GPIOI##suffix, 8, 1)   \
    FIELD(reg, CRC##suffix, 12, 1)    \
    FIELD(reg, DMA1##suffix, 21, 1)   \
    FIELD(reg, DMA2##suffix, 22, 1)   \
    FIELD(reg, ETHMAC##suffix, 25, 1) \
    FIELD(reg, OTGHS##suffix, 29, 1)
#define AHB1RSTR_FIELDS(FIELD) AHB1_BITS(FIELD, AHB1RSTR, RST)
#define AHB1ENR_FIELDS(FIELD)           \
    AHB1_BITS(FIELD, AHB1ENR, EN)       \
    FIELD(AHB1ENR, BKPSRAMEN, 18, 1)    \
    FIELD(AHB1ENR, CCMDATARAMEN, 20, 1) \
    FIELD(AHB1ENR, ETHMACTXEN, 26, 1)   \
    FIELD(AHB1ENR, ETHMACRXEN, 27, 1)   \
    FIELD(AHB1ENR, ETHMACPTPEN, 28, 1)  \
    FIELD(AHB1ENR, OTGHSULPIEN, 30, 1)
#define AHB1LPENR_FIELDS(FIELD)            \
    AHB1_BITS(FIELD, AHB1LPENR, LPEN)      \
    FIELD(AHB1LPENR, FLITFLPEN, 15, 1)     \
    FIELD(AHB1LPENR, SRAM1LPEN, 16, 1)     \
    FIELD(AHB1LPENR, SRAM2LPEN, 17, 1)     \
    FIELD(AHB1LPENR, BKPSRAMLPEN, 18, 1)   \
    FIELD(AHB1LPENR, ETHMACTXLPEN, 26, 1)  \
    FIELD(AHB1LPENR, ETHMACRXLPEN, 27, 1)  \
    FIELD(AHB1LPENR, ETHMACPTPLPEN, 28, 1) \
    FIELD(AHB1LPENR, OTGHSULPILPEN, 30, 1)
FIELDS(AHB1RSTR);
FIELDS(AHB1ENR);
FIELDS(AHB1LPENR);

#define AHB2_BITS(FIELD, reg, suffix) \
    FIELD(reg, DCMI##suffix, 0, 1)    \
    FIELD(reg, CRYP##suffix, 4, 1)    \
    FIELD(reg, HASH##suffix, 5, 1)    \
    FIELD(reg, RNG##suffix, 6, 1)     \
    FIELD(reg, OTGFS##suffix, 7, 1)
#define AHB2RSTR_FIELDS(FIELD) AHB2_BITS(FIELD, AHB2RSTR, RST)
#define AHB2ENR_FIELDS(FIELD) AHB2_BITS(FIELD, AHB2ENR, EN)
#define AHB2LPENR_FIELDS(FIELD) AHB2_BITS(FIELD, AHB2LPENR, LPEN)
FIELDS(AHB2RSTR);
FIELDS(AHB2ENR);
FIELDS(AHB2LPENR);

#define AHB3_BITS(FIELD, reg, suffix) FIELD(reg, FSMC##suffix, 0, 1)
#define AHB3RSTR_FIELDS(FIELD) AHB3_BITS(FIELD, AHB3RSTR, RST)
#define AHB3ENR_FIELDS(FIELD) AHB3_BITS(FIELD, AHB3ENR, EN)
#define AHB3LPENR_FIELDS(FIELD) AHB3_BITS(FIELD, AHB3LPENR, LPEN)
FIELDS(AHB3RSTR);
FIELDS(AHB3ENR);
FIELDS(AHB3LPENR);

#define APB1_BITS(FIELD, reg, suffix) \
    FIELD(reg, TIM2##suffix, 0, 1)    \
    FIELD(reg, TIM3##suffix, 1, 1)    \
    FIELD(reg, TIM4##suffix, 2, 1)    \
    FIELD(reg, TIM5##suffix, 3, 1)    \
    FIELD(reg, TIM6##suffix, 4, 1)    \
    FIELD(reg, TIM7##suffix, 5, 1)    \
    FIELD(reg, TIM12##suffix, 6, 1)   \
    FIELD(reg, TIM13##suffix, 7, 1)   \
    FIELD(reg, TIM14##suffix, 8, 1)   \
    FIELD(reg, WWDG##suffix, 11, 1)   \
    FIELD(reg, SPI2##suffix, 14, 1)   \
    FIELD(reg, SPI3##suffix, 15, 1)   \
    FIELD(reg, USART2##suffix, 17, 1) \
    FIELD(reg, USART3##suffix, 18, 1) \
    FIELD(reg, UART4##suffix, 19, 1)  \
    FIELD(reg, UART5##suffix, 20, 1)  \
    FIELD(reg, I2C1##suffix, 21, 1)   \
    FIELD(reg, I2C2##suffix, 22, 1)   \
    FIELD(reg, I2C3##suffix, 23, 1)   \
    FIELD(reg, CAN1##suffix, 25, 1)   \
    FIELD(reg, CAN2##suffix, 26, 1)   \
    FIELD(reg, PWR##suffix, 28, 1)    \
    FIELD(reg, DAC##suffix, 29, 1)
#define APB1RSTR_FIELDS(FIELD) APB1_BITS(FIELD, APB1RSTR, RST)
#define APB1ENR_FIELDS(FIELD) APB1_BITS(FIELD, APB1ENR, EN)
#define APB1LPENR_FIELDS(FIELD) APB1_BITS(FIELD, APB1LPENR, LPEN)
FIELDS(APB1RSTR);
FIELDS(APB1ENR);
FIELDS(APB1LPENR);

#define APB2_BITS(FIELD, reg, suffix) \
    FIELD(reg, TIM1##suffix, 0, 1)    \
    FIELD(reg, TIM8##suffix, 1, 1)    \
    FIELD(reg, USART1##suffix, 4, 1)  \
    FIELD(reg, USART6##suffix, 5, 1)  \
    FIELD(reg, SDIO##suffix, 11, 1)   \
    FIELD(reg, SPI1##suffix, 12, 1)   \
    FIELD(reg, SYSCFG##suffix, 14, 1) \
    FIELD(reg, TIM9##suffix, 16, 1)   \
    FIELD(reg, TIM10##suffix, 17, 1)  \
    FIELD(reg, TIM11##suffix, 18, 1)
#define APB2RSTR_FIELDS(FIELD)      \
    APB2_BITS(FIELD, APB2RSTR, RST) \
    FIELD(APB2RSTR, ADCRST, 8, 1)
#define APB2ENR_FIELDS(FIELD)     \
    APB2_BITS(FIELD, APB2ENR, EN) \
    FIELD(APB2ENR, ADC1EN, 8, 1)  \
    FIELD(APB2ENR, ADC2EN, 9, 1)  \
    FIELD(APB2ENR, ADC3EN, 10, 1)
#define APB2LPENR_FIELDS(FIELD)       \
    APB2_BITS(FIELD, APB2LPENR, LPEN) \
    FIELD(APB2LPENR, ADC1LPEN, 8, 1)  \
    FIELD(APB2LPENR, ADC2LPEN, 9, 1)  \
    FIELD(APB2LPENR, ADC3LPEN, 10, 1)
FIELDS(APB2RSTR);
FIELDS(APB2ENR);
FIELDS(APB2LPENR);
