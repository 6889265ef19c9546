/* Protobuf strings must be UTF-8, which protobuf-c does not check. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool utf8_is_valid(const char *text);

/* Overwrites each byte that is no part of a character with '?'. */
void utf8_mend(char *text);
void utf8_mend_bytes(uint8_t *bytes, size_t size); /* a NUL is replaced too */

/* Mends every string of a message that wire_unpack made, at any depth. */
void utf8_mend_message(ProtobufCMessage *message);

/* Makes new text of any bytes, with U+FFFD for each byte that is no part of a character, and for
 * NUL, which protobuf-c's strings cannot hold. Returns NULL if there is no memory. */
char *utf8_from_bytes(const uint8_t *bytes, size_t size, bool *exact);
