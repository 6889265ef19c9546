/*
 * Intel HEX. A record is a colon and then, in pairs of digits: the number of data bytes, a 16-bit
 * offset, a type, the data, and a checksum that brings the sum of them all to 0. Files that were
 * joined end to end load as one.
 */
#include <limits.h>

#include "sim/image/format.h"
#include "sim/image/text.h"

enum record_type {
    RECORD_DATA,
    RECORD_END,
    RECORD_SEGMENT_BASE,
    RECORD_SEGMENT_START,
    RECORD_LINEAR_BASE,
    RECORD_LINEAR_START,
};

enum {
    SEGMENT_BASE_SHIFT = 4,
    LINEAR_BASE_SHIFT = 16,
    SEGMENT_BYTES = 1 << 16,
    BASE_BYTES = 2,
    START_BYTES = 4,
};

struct record_header {
    uint8_t size;
    uint8_t offset[2];
    uint8_t type;
};

struct reader {
    struct text text;
    struct plan *plan;
    struct sim_error *error;
    uint32_t base;
    bool segmented; /* offsets wrap around at 64 KiB */
    bool ended;     /* the last record was an end record */
    /* Decoded bytes for consecutive addresses that the plan does not have yet. Each record's data
     * is decoded to their end. */
    uint8_t *run;
    size_t run_size;
    uint64_t run_address;
};

static bool recognises(const struct image *image)
{
    return text_first_character(image) == ':';
}

static uint32_t big_endian_16(const uint8_t *bytes)
{
    return bytes[0] << CHAR_BIT | bytes[1];
}

/* Explains why the digits at the reader's place are fewer than the record needs. */
static bool refuse_digits(const struct reader *r)
{
    struct text rest = r->text;
    rest.at += text_count_digits(&rest);
    const uint8_t *stop = rest.at;
    if (!text_skip_blanks(&rest)) {
        return sim_fail(r->error, "a truncated Intel HEX: it ends inside the record on line %u",
                        r->text.line);
    }
    if (rest.line != r->text.line) {
        return sim_fail(r->error, "line %u: the record is shorter than its length field says",
                        r->text.line);
    }
    if (*stop >= ' ' && *stop <= '~') {
        return sim_fail(r->error, "line %u: '%c' is not a hexadecimal digit", r->text.line, *stop);
    }
    return sim_fail(r->error, "line %u: byte 0x%02x is not a hexadecimal digit", r->text.line,
                    *stop);
}

static bool read_record(struct reader *r, struct record_header *header, uint8_t *data)
{
    struct text *text = &r->text;
    if (*text->at != ':') {
        return sim_fail(r->error, "line %u: expected an Intel HEX record, which starts with ':'",
                        text->line);
    }
    text->at++;
    uint8_t sum = 0;
    /* The checksum lands after the data, where the next record overwrites it. */
    if (!text_read_bytes(text, (uint8_t *)header, sizeof(*header), &sum) ||
        !text_read_bytes(text, data, header->size + 1, &sum)) {
        return refuse_digits(r);
    }
    if (text_count_digits(text) > 0) {
        return sim_fail(r->error, "line %u: the record is longer than its length field says",
                        text->line);
    }
    if (sum != 0) {
        uint8_t checksum = data[header->size];
        return sim_fail(r->error, "line %u: bad checksum: it is %02X, but the record needs %02X",
                        text->line, checksum, (uint8_t)(checksum - sum));
    }
    return true;
}

static bool end_run(struct reader *r)
{
    const uint8_t *bytes = r->run;
    size_t size = r->run_size;
    r->run += size;
    r->run_size = 0;
    return plan_add(r->plan, r->run_address, bytes, size, PIECE_IN_BUFFER, r->error);
}

/* Takes the next `size` decoded bytes for `address`. */
static bool take_bytes(struct reader *r, uint64_t address, size_t size)
{
    if (address != r->run_address + r->run_size) {
        if (!end_run(r)) {
            return false;
        }
        r->run_address = address;
    }
    r->run_size += size;
    return true;
}

static bool take_data(struct reader *r, uint32_t offset, size_t size)
{
    uint64_t address = (uint64_t)r->base + offset;
    if (r->segmented && offset + size > SEGMENT_BYTES) {
        size_t before_wrap = SEGMENT_BYTES - offset;
        return take_bytes(r, address, before_wrap) && take_bytes(r, r->base, size - before_wrap);
    }
    return take_bytes(r, address, size);
}

static bool check_size(const struct reader *r, const struct record_header *header, unsigned size)
{
    return header->size == size ||
           sim_fail(r->error, "line %u: a record of type %02X has %u bytes of data, not %u",
                    r->text.line, header->type, size, header->size);
}

static bool apply_record(struct reader *r, const struct record_header *header, const uint8_t *data)
{
    r->ended = header->type == RECORD_END;
    switch (header->type) {
    case RECORD_DATA:
        return take_data(r, big_endian_16(header->offset), header->size);
    case RECORD_END:
        r->base = 0;
        r->segmented = false;
        return check_size(r, header, 0);
    case RECORD_SEGMENT_BASE:
    case RECORD_LINEAR_BASE:
        if (!check_size(r, header, BASE_BYTES)) {
            return false;
        }
        r->segmented = header->type == RECORD_SEGMENT_BASE;
        r->base = big_endian_16(data) << (r->segmented ? SEGMENT_BASE_SHIFT : LINEAR_BASE_SHIFT);
        return true;
    case RECORD_SEGMENT_START:
    case RECORD_LINEAR_START:
        return check_size(r, header, START_BYTES);
    default:
        return sim_fail(r->error, "line %u: record type %02X is not one of Intel HEX's 00 to 05",
                        r->text.line, header->type);
    }
}

static bool read_hex(const struct image *image, struct plan *plan, struct sim_error *error)
{
    struct reader r = {.plan = plan, .error = error};
    if (!text_open(&r.text, image, plan, error)) {
        return false;
    }
    r.run = plan_buffer(plan, (r.text.end - r.text.at) / 2, error);
    if (!r.run) {
        return false;
    }
    while (text_skip_blanks(&r.text)) {
        struct record_header header = {0};
        uint8_t *data = r.run + r.run_size;
        if (!read_record(&r, &header, data) || !apply_record(&r, &header, data)) {
            return false;
        }
    }
    if (!r.ended) {
        return sim_fail(error, "a truncated Intel HEX: the end record (:00000001FF) is missing");
    }
    return end_run(&r);
}

const struct image_format image_format_hex = {.recognises = recognises, .read = read_hex};
