/* Checks where images want their bytes against the chip's memories and against each other. */
#include "sim/image/plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/machine.h"
#include "sim/image/image.h"

enum {
    FIRST_CAPACITY = 16,
    /* Enough for 4 MiB of 16-byte records in no order. */
    MAX_PIECES = 1 << 18,
    /* An address this near the flash's base was meant for flash, if for more than there is. */
    FLASH_WINDOW_BYTES = 64 * MIB,
};

struct plan_buffer {
    struct plan_buffer *next;
    uint8_t bytes[];
};

void plan_release(struct plan *plan)
{
    while (plan->buffers) {
        struct plan_buffer *buffer = plan->buffers;
        plan->buffers = buffer->next;
        free(buffer);
    }
    free(plan->pieces);
}

uint8_t *plan_buffer(struct plan *plan, size_t size, struct sim_error *error)
{
    struct plan_buffer *buffer = malloc(sizeof(*buffer) + size);
    if (!buffer) {
        sim_fail(error, "out of memory");
        return NULL;
    }
    buffer->next = plan->buffers;
    plan->buffers = buffer;
    return buffer->bytes;
}

static struct piece *last_piece_of_image(const struct plan *plan)
{
    if (plan->count == 0 || plan->pieces[plan->count - 1].image != plan->image) {
        return NULL;
    }
    return &plan->pieces[plan->count - 1];
}

/* The memory that a flashing tool would reach at `address`. Flash is programmed at its own address
 * only: an image linked for its boot alias was nearly always built for another chip. */
static struct memory *find_target(struct machine *m, uint64_t address, uint32_t *offset)
{
    struct memory *memory = address <= UINT32_MAX ? memory_find(m, address, offset) : NULL;
    if (memory && memory->config->kind != MEMORY_RAM && memory->config->base + *offset != address) {
        return NULL;
    }
    return memory;
}

static bool refuse_overflow(const struct memory_config *config, bool is_flash, uint64_t end,
                            struct sim_error *error)
{
    bool in_kib = config->size % KIB == 0;
    return sim_fail(error,
                    "too big for %s: it reaches 0x%08" PRIx64 ", but this chip's %" PRIu32
                    " %s there end at 0x%08" PRIx32,
                    is_flash ? "the flash" : config->name, end - 1,
                    in_kib ? config->size / KIB : config->size, in_kib ? "KiB" : "bytes",
                    config->base + config->size - 1);
}

static bool refuse_address(const struct plan *plan, uint64_t address, size_t size,
                           struct sim_error *error)
{
    const struct chip *chip = plan->machine->chip;
    const struct memory_config *flash = &chip->memories[0];
    if (address >= flash->base && address - flash->base < FLASH_WINDOW_BYTES) {
        return refuse_overflow(flash, true, address + size, error);
    }
    if (!last_piece_of_image(plan)) {
        return sim_fail(error,
                        "linked for 0x%08" PRIx64 ", but this chip's flash is at 0x%08" PRIx32
                        "; check the board and the linker script",
                        address, flash->base);
    }
    return sim_fail(error,
                    "it has %zu bytes at 0x%08" PRIx64 ", where the %s has no memory; check the "
                    "board and the linker script",
                    size, address, chip->name);
}

static bool continues(const struct piece *before, const struct piece *piece)
{
    return before->memory == piece->memory && before->offset + before->size == piece->offset &&
           before->bytes + before->size == piece->bytes && before->source == piece->source;
}

static bool append(struct plan *plan, const struct piece *piece, struct sim_error *error)
{
    /* Joined pieces have more whole pages to lend. */
    struct piece *last = last_piece_of_image(plan);
    if (last && continues(last, piece)) {
        last->size += piece->size;
        return true;
    }
    if (plan->count == MAX_PIECES) {
        return sim_fail(error, "its contents are scattered over more than %d ranges", MAX_PIECES);
    }
    if (plan->count == plan->capacity) {
        size_t capacity = plan->capacity ? 2 * plan->capacity : FIRST_CAPACITY;
        struct piece *pieces = realloc(plan->pieces, capacity * sizeof(*pieces));
        if (!pieces) {
            return sim_fail(error, "out of memory");
        }
        plan->pieces = pieces;
        plan->capacity = capacity;
    }
    plan->pieces[plan->count++] = *piece;
    return true;
}

bool plan_add(struct plan *plan, uint64_t address, const uint8_t *bytes, size_t size,
              enum piece_source source, struct sim_error *error)
{
    const struct memory *previous = NULL;
    while (size > 0) {
        struct piece piece = {.bytes = bytes, .image = plan->image, .source = source};
        piece.memory = find_target(plan->machine, address, &piece.offset);
        if (!piece.memory && previous) {
            return refuse_overflow(previous->config, previous == plan->machine->memories,
                                   address + size, error);
        }
        if (!piece.memory) {
            return refuse_address(plan, address, size, error);
        }
        const struct memory_config *config = piece.memory->config;
        if (config->kind == MEMORY_ROM) {
            return sim_fail(error, "it has bytes at 0x%08" PRIx64 ", in %s, which is read-only",
                            address, config->name);
        }
        piece.size = min_u64(size, config->size - piece.offset);
        /* Segments can repeat the same bytes of a small file, so its size is no bound on work. */
        plan->total_bytes += piece.size;
        if (plan->total_bytes > IMAGE_MAX_BYTES) {
            return sim_fail(error, "more than %u MiB to program", IMAGE_MAX_BYTES / MIB);
        }
        if (!append(plan, &piece, error)) {
            return false;
        }
        previous = piece.memory;
        address += piece.size;
        bytes += piece.size;
        size -= piece.size;
    }
    return true;
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left;
    const struct piece *b = right;
    if (a->memory != b->memory) {
        return a->memory < b->memory ? -1 : 1;
    }
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static uint32_t end_of(const struct piece *piece)
{
    return piece->offset + piece->size;
}

/* `later` starts inside `earlier`. */
static bool check_overlap(const struct piece *earlier, const struct piece *later,
                          struct sim_error *error)
{
    const uint8_t *bytes = earlier->bytes + (later->offset - earlier->offset);
    uint32_t size = min_u64(end_of(earlier), end_of(later)) - later->offset;
    if (memcmp(bytes, later->bytes, size) == 0) {
        return true;
    }
    uint32_t same = 0;
    while (bytes[same] == later->bytes[same]) {
        same++;
    }
    uint32_t address = later->memory->config->base + later->offset + same;
    if (earlier->image == later->image) {
        return sim_fail(error, "image %u overlaps itself, with different bytes at 0x%08" PRIx32,
                        later->image, address);
    }
    return sim_fail(error,
                    "images %u and %u overlap, with different bytes at 0x%08" PRIx32
                    "; link them for separate addresses",
                    (unsigned)min_u64(earlier->image, later->image),
                    (unsigned)max_u64(earlier->image, later->image), address);
}

bool plan_finish(struct plan *plan, struct sim_error *error)
{
    qsort(plan->pieces, plan->count, sizeof(*plan->pieces), compare_pieces);
    /* The piece that reaches furthest holds every earlier byte that the next one can overlap. */
    const struct piece *furthest = NULL;
    for (size_t i = 0; i < plan->count; i++) {
        const struct piece *piece = &plan->pieces[i];
        bool overlaps =
            furthest && furthest->memory == piece->memory && piece->offset < end_of(furthest);
        if (overlaps && !check_overlap(furthest, piece, error)) {
            return false;
        }
        if (!overlaps || end_of(piece) > end_of(furthest)) {
            furthest = piece;
        }
    }
    return true;
}

void plan_program(const struct plan *plan, enum memory_kind kind)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct piece *piece = &plan->pieces[i];
        if (piece->memory->config->kind != kind) {
            continue;
        }
        if (piece->source == PIECE_IN_IMAGE) {
            memory_borrow(piece->memory, piece->offset, piece->bytes, piece->size);
        } else {
            memory_write(piece->memory, piece->offset, piece->bytes, piece->size);
        }
    }
}
