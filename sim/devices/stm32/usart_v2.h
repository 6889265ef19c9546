/* What the files of the USART share: usart_v2.c has its registers, pins and interrupt,
 * usart_v2_tx.c its transmitter and usart_v2_rx.c its receiver. */
#pragma once

#include "sim/core/serial.h"
#include "sim/devices/stm32/stm32.h"
#include "sim/devices/stm32/usart_format.h"

#define SR_FIELDS(FIELD)  \
    FIELD(SR, PE, 0, 1)   \
    FIELD(SR, FE, 1, 1)   \
    FIELD(SR, NF, 2, 1)   \
    FIELD(SR, ORE, 3, 1)  \
    FIELD(SR, IDLE, 4, 1) \
    FIELD(SR, RXNE, 5, 1) \
    FIELD(SR, TC, 6, 1)   \
    FIELD(SR, TXE, 7, 1)  \
    FIELD(SR, LBD, 8, 1)  \
    FIELD(SR, CTS, 9, 1)
FIELDS(SR);

#define DR_FIELDS(FIELD) FIELD(DR, DR, 0, 9)
FIELDS(DR);

#define BRR_FIELDS(FIELD)          \
    FIELD(BRR, DIV_Fraction, 0, 4) \
    FIELD(BRR, DIV_Mantissa, 4, 12)
FIELDS(BRR);

#define CR1_FIELDS(FIELD)    \
    FIELD(CR1, SBK, 0, 1)    \
    FIELD(CR1, RWU, 1, 1)    \
    FIELD(CR1, RE, 2, 1)     \
    FIELD(CR1, TE, 3, 1)     \
    FIELD(CR1, IDLEIE, 4, 1) \
    FIELD(CR1, RXNEIE, 5, 1) \
    FIELD(CR1, TCIE, 6, 1)   \
    FIELD(CR1, TXEIE, 7, 1)  \
    FIELD(CR1, PEIE, 8, 1)   \
    FIELD(CR1, PS, 9, 1)     \
    FIELD(CR1, PCE, 10, 1)   \
    FIELD(CR1, WAKE, 11, 1)  \
    FIELD(CR1, M, 12, 1)     \
    FIELD(CR1, UE, 13, 1)    \
    FIELD(CR1, OVER8, 15, 1)
FIELDS(CR1);

#define CR2_FIELDS(FIELD)    \
    FIELD(CR2, ADD, 0, 4)    \
    FIELD(CR2, LBDL, 5, 1)   \
    FIELD(CR2, LBDIE, 6, 1)  \
    FIELD(CR2, LBCL, 8, 1)   \
    FIELD(CR2, CPHA, 9, 1)   \
    FIELD(CR2, CPOL, 10, 1)  \
    FIELD(CR2, CLKEN, 11, 1) \
    FIELD(CR2, STOP, 12, 2)  \
    FIELD(CR2, LINEN, 14, 1)
FIELDS(CR2);

#define CR3_FIELDS(FIELD)    \
    FIELD(CR3, EIE, 0, 1)    \
    FIELD(CR3, IREN, 1, 1)   \
    FIELD(CR3, IRLP, 2, 1)   \
    FIELD(CR3, HDSEL, 3, 1)  \
    FIELD(CR3, NACK, 4, 1)   \
    FIELD(CR3, SCEN, 5, 1)   \
    FIELD(CR3, DMAR, 6, 1)   \
    FIELD(CR3, DMAT, 7, 1)   \
    FIELD(CR3, RTSE, 8, 1)   \
    FIELD(CR3, CTSE, 9, 1)   \
    FIELD(CR3, CTSIE, 10, 1) \
    FIELD(CR3, ONEBIT, 11, 1)
FIELDS(CR3);

#define GTPR_FIELDS(FIELD) \
    FIELD(GTPR, PSC, 0, 8) \
    FIELD(GTPR, GT, 8, 8)
FIELDS(GTPR);

/* What the transmit shift register is sending. */
enum frame {
    FRAME_NONE,
    FRAME_DATA,
    FRAME_PREAMBLE, /* the idle frame that follows enabling the transmitter */
    FRAME_BREAK,
    FRAME_PAUSE, /* of no length: a receiver takes the last frame, and may raise CTS */
};

enum {
    SR_OFFSET = 0x00,
    CR1_OFFSET = 0x0c,
    SR_ERRORS = SR_PE | SR_FE | SR_NF | SR_ORE,
};

#define STATE(REG, REGS, VAR, VARS)                                                             \
    REG(SR, SR_OFFSET, .reset = SR_TXE | SR_TC, .w0c = SR_RXNE | SR_TC | SR_LBD | SR_CTS,       \
        .outside = true, .read = status_read, .quiet_read = true, NAMED(SR))                    \
    REG(DR, 0x04, .outside = true, .read = data_read, .written = stm32_usart_data_written,      \
        .is_data = true, NAMED(DR))                                                             \
    REG(BRR, 0x08, .rw = ALL_FIELDS(BRR), .written = stm32_usart_rate_written, NAMED(BRR))      \
    REG(CR1, CR1_OFFSET, .rw = ALL_FIELDS(CR1), .outside = true,                                \
        .written = stm32_usart_control_written, NAMED(CR1))                                     \
    REG(CR2, 0x10, .rw = ALL_FIELDS(CR2), .unmodelled = CR2_CLKEN, .written = modes_written,    \
        NAMED(CR2))                                                                             \
    REG(CR3, 0x14, .rw = ALL_FIELDS(CR3), .unmodelled = CR3_IREN | CR3_SCEN,                    \
        .written = modes_written, NAMED(CR3))                                                   \
    REG(GTPR, 0x18, .rw = ALL_FIELDS(GTPR), .written = modes_written, NAMED(GTPR))              \
    /* Reading SR is the first half of clearing TC, IDLE and the errors. */                     \
    VAR(bool, may_clear_tc)                                                                     \
    VAR(uint32_t, flags_seen)                                                                   \
    VAR(uint16_t, tx_data) /* while SR.TXE is clear */                                          \
    VAR(uint16_t, tx_shifter)                                                                   \
    VAR(uint8_t, tx_frame)                                                                      \
    VAR(uint64_t, tx_start_tick)                                                                \
    VAR(uint64_t, tx_end_tick)                                                                  \
    VAR(uint64_t, tx_end_ps) /* as the settings of its start had it; NEVER once they changed */ \
    VAR(bool, preamble_due)                                                                     \
    VAR(bool, missing_pin_reported)                                                             \
    VAR(uint64_t, idle_tick) /* when the receive line counts as idle */                         \
    /* A frame that comes as levels on the pin. */                                              \
    VAR(uint64_t, rx_start_tick) /* or NEVER */                                                 \
    VAR(uint16_t, rx_samples)    /* the start bit first; those to come are the present level */ \
    VAR(uint8_t, held_tx_pin, .retained = true) /* see stm32_keep_pad */                        \
    VAR(uint8_t, held_rts_pin, .retained = true)
DEVICE_STATE(usart_state, STATE);

static inline uint32_t samples_per_bit(const struct usart_state *s)
{
    return s->CR1 & CR1_OVER8 ? 8 : 16;
}

static inline struct usart_format format_of(const struct usart_state *s)
{
    static const uint8_t stop_half_bits[] = {2, 1, 4, 3};
    uint32_t mantissa = field_get(s->BRR, BRR_DIV_Mantissa);
    uint32_t samples = samples_per_bit(s);
    enum serial_parity parity = s->CR1 & CR1_PS ? SERIAL_ODD_PARITY : SERIAL_EVEN_PARITY;
    return (struct usart_format){
        .bit_ticks = mantissa == 0 ? 0 : mantissa * samples + (s->BRR & (samples - 1)),
        .word_bits = s->CR1 & CR1_M ? 9 : 8,
        .stop_half_bits = stop_half_bits[field_get(s->CR2, CR2_STOP)],
        .parity = s->CR1 & CR1_PCE ? parity : SERIAL_NO_PARITY,
    };
}

/* `direction` is CR1_TE or CR1_RE. */
static inline bool is_on(uint32_t cr1, uint32_t direction)
{
    return (cr1 & CR1_UE) && (cr1 & direction);
}

/* The setting that a direction lacks, or NULL. */
static inline const char *missing_setting(const struct usart_state *s, uint32_t direction)
{
    if (!(s->CR1 & CR1_UE)) {
        return "CR1.UE";
    }
    if (!(s->CR1 & direction)) {
        return direction == CR1_TE ? "CR1.TE" : "CR1.RE";
    }
    if (format_of(s).bit_ticks != 0) {
        return NULL;
    }
    return s->BRR == 0 ? "BRR" : "BRR.DIV_Mantissa";
}

/* What RTS says. */
static inline bool is_ready(const struct usart_state *s)
{
    return is_on(s->CR1, CR1_RE) && !(s->SR & SR_RXNE);
}

/* The signal whose pin the receiver hears. */
static inline unsigned receiver_signal(const struct usart_state *s)
{
    return s->CR3 & CR3_HDSEL ? STM32_USART_TX : STM32_USART_RX;
}

/* usart_v2_tx.c */

void stm32_usart_data_written(struct device *dev, const struct reg_access *access);
void stm32_usart_control_written(struct device *dev, const struct reg_access *access);
void stm32_usart_rate_written(struct device *dev, const struct reg_access *access);
/* The pin whose level holds the transmitter back, or NO_PIN. */
unsigned stm32_usart_cts_pin(const struct device *dev);
/* Starts a frame if one is due. Returns when the frame under way ends, or NEVER. */
uint64_t stm32_usart_update_transmitter(struct device *dev);
void stm32_usart_end_frame(struct device *dev);

/* usart_v2_rx.c */

extern const struct serial_ops stm32_usart_serial_ops;
void stm32_usart_rx_edge(struct device *dev, unsigned pin, bool level);
/* When the receiver next has something to do, or NEVER, and the doing of it. */
uint64_t stm32_usart_receiver_tick(const struct usart_state *s);
void stm32_usart_run_receiver(struct device *dev);
