/*
 * Rewinding is copying. The arena, the clocks' rates, the parts and struct machine itself are
 * copied back byte for byte, so whatever is added to them is rewound without a word here. The
 * exceptions are listed in `left_alone`; a member that owns memory must be among them, or the
 * sanitizers object.
 */
#include "sim/core/rewind.h"

#include "sim/core/attached.h"
#include "sim/core/console.h"
#include "sim/core/space.h"
#include "sim/core/verdict.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct extent {
    size_t offset;
    size_t size;
};

#define MEMBER(name)                                                        \
    {                                                                       \
        offsetof(struct machine, name), sizeof(((struct machine *)0)->name) \
    }

/* NOLINTBEGIN(bugprone-sizeof-expression): some members are pointers */
static const struct extent left_alone[] = {
    /* The host's. */
    MEMBER(recorder),
    MEMBER(guide),
    MEMBER(feedback),
    /* What the translations and the access maps were made for. The next run replaces them. */
    MEMBER(covering),
    MEMBER(points.breakpoint_count),
    MEMBER(points.watchpoint_count),
    MEMBER(points.watches_registers),
    MEMBER(points.watchpoints),
    MEMBER(points.values),
    MEMBER(points.breakpoints),
    MEMBER(console.until.text),
    MEMBER(console.until.fallback),
    /* The same in every state, or caches of what is. */
    MEMBER(far_ends.standard_bit_ps),
    MEMBER(dma_inputs),
    MEMBER(routes),
    MEMBER(places),
    /* Rewound by code of their own. */
    MEMBER(deliberation),
    MEMBER(far_ends.logs),
    MEMBER(input),
    MEMBER(stimuli),
    MEMBER(console.output),
    MEMBER(console.size),
    MEMBER(console.capacity),
    MEMBER(findings.list),
};
/* NOLINTEND(bugprone-sizeof-expression) */

enum {
    /* The gaps in `left_alone`, the arena, the rates, the parts and the findings. */
    MAX_PIECES = COUNT_OF(left_alone) + 5,
    /* Pages that one run opened for writing are a cost to all later ones, until they are closed. */
    REWINDS_BETWEEN_CLOSINGS = 256,
    COPY_ALIGNMENT = 64,
};

/* Bytes of the machine, and what they were. */
struct piece {
    void *place;
    void *copy;
    size_t size;
};

struct rewind_mark {
    struct piece pieces[MAX_PIECES];
    unsigned piece_count;
    struct machine_state state;
    bool has_stack_mark;
    uint32_t stack_mark;
    struct input_queue input;
    struct stimulus_queue stimuli;
    struct piece console;
    struct piece logs[BOARD_MAX_UARTS];
    uint64_t sent_bytes[BOARD_MAX_UARTS];
    struct blame_log *blame[BOARD_MAX_DEVICES];
    struct marked_memory memories[CHIP_MAX_MEMORIES + MACHINE_MAX_PARTS];
    unsigned rewinds;
};

/* The copy lies as the original does within a cache line, which makes copying fastest. */
static bool copy_piece(struct piece *piece, void *place, size_t size)
{
    if (size == 0) {
        return true;
    }
    uint8_t *room = aligned_alloc(COPY_ALIGNMENT, (size / COPY_ALIGNMENT + 2) * COPY_ALIGNMENT);
    if (room == NULL) {
        return false;
    }
    *piece = (struct piece){place, room + (uintptr_t)place % COPY_ALIGNMENT, size};
    memcpy(piece->copy, place, size);
    return true;
}

static void free_piece(const struct piece *piece)
{
    if (piece->size != 0) {
        free((uint8_t *)piece->copy - (uintptr_t)piece->place % COPY_ALIGNMENT);
    }
}

static bool add_piece(struct rewind_mark *mark, void *place, size_t size)
{
    assert(mark->piece_count < MAX_PIECES);
    return size == 0 || copy_piece(&mark->pieces[mark->piece_count++], place, size);
}

/* The first of `left_alone` that starts at `offset` or later, or else the machine's end. */
static struct extent next_left_alone(size_t offset)
{
    struct extent next = {sizeof(struct machine), 0};
    for (size_t i = 0; i < COUNT_OF(left_alone); i++) {
        if (left_alone[i].offset >= offset && left_alone[i].offset < next.offset) {
            next = left_alone[i];
        }
    }
    return next;
}

static bool add_pieces(struct machine *m, struct rewind_mark *mark)
{
    for (size_t offset = 0; offset < sizeof(*m);) {
        struct extent next = next_left_alone(offset);
        if (!add_piece(mark, (uint8_t *)m + offset, next.offset - offset)) {
            return false;
        }
        offset = next.offset + next.size;
    }
    return add_piece(mark, m->findings.list, m->findings.count * sizeof(struct finding)) &&
           add_piece(mark, m->clocks.rates, m->chip->clock_count * sizeof(struct clock_rate)) &&
           add_piece(mark, m->parts, m->part_count * sizeof(struct part)) &&
           add_piece(mark, m->space, m->arena_size);
}

static bool copy_owned(struct machine *m, struct rewind_mark *mark)
{
    bool copied = input_queue_copy(&mark->input, &m->input) &&
                  stimulus_queue_copy(&mark->stimuli, &m->stimuli) &&
                  copy_piece(&mark->console, m->console.output, m->console.size);
    for (unsigned i = 0; copied && i < m->far_ends.count; i++) {
        mark->sent_bytes[i] = m->far_ends.states[i].sent_bytes;
        copied = copy_piece(&mark->logs[i], m->far_ends.logs[i].bytes, m->far_ends.logs[i].size);
    }
    for (unsigned i = 0; copied && i < m->device_count; i++) {
        if (m->devices[i].blame != NULL) {
            mark->blame[i] = blame_copy(&m->devices[i]);
            copied = mark->blame[i] != NULL;
        }
    }
    for (unsigned i = 0; copied && i < m->memory_count; i++) {
        copied = memory_take_mark(&m->memories[i], &mark->memories[i]);
    }
    return copied;
}

struct rewind_mark *rewind_mark(struct machine *m, struct sim_error *error)
{
    assert(!m->executing);
    struct rewind_mark *mark = calloc(1, sizeof(*mark));
    if (mark != NULL) {
        mark->state = *m->state;
        mark->has_stack_mark = m->chip->cpu->stack_mark(m, &mark->stack_mark);
    }
    if (mark == NULL || !add_pieces(m, mark) || !copy_owned(m, mark)) {
        rewind_drop(m, mark);
        sim_fail(error, "out of memory for a state to rewind to");
        return NULL;
    }
    return mark;
}

void rewind_drop(struct machine *m, struct rewind_mark *mark)
{
    if (mark == NULL) {
        return;
    }
    for (unsigned i = 0; i < mark->piece_count; i++) {
        free_piece(&mark->pieces[i]);
    }
    input_queue_clear(&mark->input);
    stimulus_queue_clear(&mark->stimuli);
    free_piece(&mark->console);
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        free_piece(&mark->logs[i]);
    }
    for (unsigned i = 0; i < m->device_count; i++) {
        free(mark->blame[i]);
    }
    for (unsigned i = 0; i < m->memory_count; i++) {
        memory_drop_mark(&mark->memories[i]);
    }
    free(mark);
}

/* A compiler that knows the bound on the size would make `rep movs` of a memcpy. */
static void put_back(const struct piece *piece)
{
    size_t done = 0;
    while (done < piece->size) {
        size_t size = min_u64(piece->size - done, REWIND_COPY_BYTES);
        memmove((uint8_t *)piece->place + done, (const uint8_t *)piece->copy + done, size);
        done += size;
    }
}

/* A log that has only grown still begins as it did. Its capacity never shrinks. */
static void rewind_logs(struct machine *m, const struct rewind_mark *mark)
{
    for (unsigned i = 0; i < m->far_ends.count; i++) {
        struct uart_log *log = &m->far_ends.logs[i];
        const struct piece *marked = &mark->logs[i];
        uint64_t sent = m->far_ends.states[i].sent_bytes - mark->sent_bytes[i];
        if (marked->size != 0 && log->size != marked->size + sent) {
            memcpy(log->bytes, marked->copy, marked->size);
        }
        log->size = marked->size;
    }
}

static void rewind_memories(struct machine *m, struct rewind_mark *mark)
{
    const struct machine_state *now = m->state;
    const struct machine_state *then = &mark->state;
    if (now->rtt_linked != then->rtt_linked || now->rtt_searching != then->rtt_searching ||
        now->rtt_block != then->rtt_block || now->rtt_block_bytes != then->rtt_block_bytes) {
        space_close(m, 0, UINT32_MAX);
    }
    memory_remap(m, then->remap_base);
    bool closing = ++mark->rewinds % REWINDS_BETWEEN_CLOSINGS == 0;
    for (unsigned i = 0; i < m->memory_count; i++) {
        if (closing) {
            memory_close_unchanged(&m->memories[i], &mark->memories[i]);
        }
        memory_rewind(&m->memories[i], &mark->memories[i]);
    }
}

void rewind_to_mark(struct machine *m, struct rewind_mark *mark)
{
    assert(!m->executing);
    const struct cpu_model *cpu = m->chip->cpu;
    verdict_abandon(m);
    cpu->before_restore(m);
    rewind_logs(m, mark);
    rewind_memories(m, mark);
    blame_rewind(m, mark->blame);
    if (!input_queue_copy(&m->input, &mark->input) ||
        !stimulus_queue_copy(&m->stimuli, &mark->stimuli)) {
        abort(); /* out of host memory, which ends only this machine's process */
    }
    m->console.size = 0;
    console_keep(m, mark->console.copy, mark->console.size);
    for (unsigned i = 0; i < mark->piece_count; i++) {
        put_back(&mark->pieces[i]);
    }
    console_watch_for(m, NULL, 0);
    cpu->restored(m);
    if (mark->has_stack_mark) {
        cpu->keep_stack_mark(m, mark->stack_mark);
    }
}
