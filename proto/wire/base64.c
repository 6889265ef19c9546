/* Base64: three bytes to four digits of six bits, and back. */
#include "proto/wire/base64.h"

#include <stdlib.h>

enum {
    GROUP_BYTES = 3,
    GROUP_DIGITS = 4,
    DIGIT_BITS = 6,
    DIGIT_MASK = (1 << DIGIT_BITS) - 1,
    BYTE_BITS = 8,
};

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_encode(const uint8_t *bytes, size_t size)
{
    char *text = malloc((size + GROUP_BYTES - 1) / GROUP_BYTES * GROUP_DIGITS + 1);
    if (text == NULL) {
        return NULL;
    }
    size_t length = 0;
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (size_t i = 0; i < size; i++) {
        bits = bits << BYTE_BITS | bytes[i];
        bit_count += BYTE_BITS;
        while (bit_count >= DIGIT_BITS) {
            bit_count -= DIGIT_BITS;
            text[length++] = alphabet[bits >> bit_count & DIGIT_MASK];
        }
    }
    if (bit_count > 0) {
        text[length++] = alphabet[bits << (DIGIT_BITS - bit_count) & DIGIT_MASK];
    }
    while (length % GROUP_DIGITS != 0) {
        text[length++] = '=';
    }
    text[length] = '\0';
    return text;
}

/* Returns -1 for a character that is no digit. */
static int digit_value(char digit)
{
    if (digit >= 'A' && digit <= 'Z') {
        return digit - 'A';
    }
    if (digit >= 'a' && digit <= 'z') {
        return digit - 'a' + 26;
    }
    if (digit >= '0' && digit <= '9') {
        return digit - '0' + 52;
    }
    if (digit == '+' || digit == '-') {
        return 62;
    }
    return digit == '/' || digit == '_' ? 63 : -1;
}

bool base64_decode(const char *text, size_t length, uint8_t *bytes, size_t *size)
{
    if (length > 0 && length % GROUP_DIGITS == 0 && text[length - 1] == '=') {
        length -= text[length - 2] == '=' ? 2 : 1;
    }
    if (length % GROUP_DIGITS == 1) {
        return false;
    }
    *size = 0;
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (size_t i = 0; i < length; i++) {
        int value = digit_value(text[i]);
        if (value < 0) {
            return false;
        }
        bits = bits << DIGIT_BITS | (uint32_t)value;
        bit_count += DIGIT_BITS;
        if (bit_count >= BYTE_BITS) {
            bit_count -= BYTE_BITS;
            bytes[(*size)++] = (uint8_t)(bits >> bit_count);
        }
    }
    return true;
}
