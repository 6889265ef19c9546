/* Base64 (RFC 4648), as protobuf's JSON mapping uses it for bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns a new string in the standard alphabet, padded, or NULL without memory. */
char *base64_encode(const uint8_t *bytes, size_t size);

/* Decodes the standard or the URL-safe alphabet, padded or not, into `bytes`, which has room for
 * `length` bytes. Returns false if the text is not base64. */
bool base64_decode(const char *text, size_t length, uint8_t *bytes, size_t *size);
