/* The frames of firmware_parser.c: a start byte, an address, a sequence number, a length, the
 * payload, and a CRC of the last two, high byte first. The answer to one is a line: "bad", or its
 * receipt in four hexadecimal digits. */
#pragma once

#include <stdint.h>

#define PARSER_GREETING "ready\n"
#define PARSER_REFUSAL "bad\n"

enum {
    FRAME_START = 0x7e,
    FRAME_ADDRESS_AT = 1,
    FRAME_SEQUENCE_AT = 2,
    FRAME_LENGTH_AT = 3,
    FRAME_PAYLOAD_AT = 4,
    FRAME_CRC_BYTES = 2,
    FRAME_MAX_PAYLOAD_BYTES = 64,
    FRAME_CRC_INITIAL = 0xffff,
    FRAME_CRC_POLYNOMIAL = 0x1021,
};

static inline uint16_t frame_crc_add(uint16_t crc, uint8_t byte)
{
    crc ^= (uint16_t)(byte << 8);
    for (unsigned bit = 0; bit < 8; bit++) {
        crc = (uint16_t)(crc << 1 ^ ((crc & 0x8000) != 0 ? FRAME_CRC_POLYNOMIAL : 0));
    }
    return crc;
}

static inline uint16_t frame_receipt(uint8_t address, uint8_t sequence, uint16_t crc)
{
    return (uint16_t)(crc ^ (address << 8 | sequence));
}
