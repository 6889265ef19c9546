/* What runs have measured: how deep the stacks went, and which lines have run. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/coverage.h"
#include "sim/debug/line_coverage.h"
#include "sim/debug/places.h"
#include "worker/verbs/naming.h"

/* ---- Stacks */

/* Stacks that share an array or a heap have one floor, but each can grow only to the next. */
static const struct stack *stack_below(const struct stacks *stacks, const struct stack *stack)
{
    const struct stack *below = NULL;
    for (unsigned i = 0; i < stacks->count; i++) {
        const struct stack *other = &stacks->list[i];
        if (other->top > stack->floor && other->top <= stack->lowest && other != stack &&
            (below == NULL || other->top > below->top)) {
            below = other;
        }
    }
    return below;
}

static char *variable_at(struct session *session, uint32_t address)
{
    char name[GUIDE_NAME_BYTES];
    guide_name_variable(session->machine, address, name);
    return pool_format(&session->pool, "%.*s", (int)strcspn(name, "+"), name);
}

static Mcufarm__V1__Stack *describe_stack(struct session *session, unsigned index)
{
    struct machine *m = session->machine;
    struct pool *pool = &session->pool;
    const struct stack *stack = stacks_describe(m, index);
    Mcufarm__V1__Stack *out = pool_message(pool, &mcufarm__v1__stack__descriptor);
    out->name = index == 0 ? "main" : "";
    out->top = stack->top;
    out->used_bytes = stack->top - stack->lowest;
    out->overflowed = stack->lowest < stack->floor;
    out->current = index == m->stacks.current;
    /* Only the allocator knows the size of a stack that comes from a heap. */
    if (stack->floor == 0 || (index != 0 && !stack->is_variable)) {
        return out;
    }
    out->size_bytes = stack->top - stack->floor;
    out->limited_by = "the start of RAM";
    if (stack->is_variable) {
        out->name = variable_at(session, stack->floor);
        out->limited_by = pool_format(pool, "the start of %s", out->name);
    } else if (stack->has_neighbour) {
        out->limited_by =
            pool_format(pool, "the end of %s", variable_at(session, stack->floor - 1));
    }
    const struct stack *below = stack_below(&m->stacks, stack);
    if (below != NULL) {
        out->size_bytes = stack->top - below->top;
        out->limited_by = pool_format(pool, "the stack at 0x%08" PRIx32, below->top);
    }
    return out;
}

/* A kernel moves the stack pointer past saved contexts, and each such move passes for a stack. */
static bool is_part_of_another(const struct stacks *stacks, const struct stack *stack)
{
    for (unsigned i = 0; i < stacks->count && !stack->is_variable; i++) {
        const struct stack *other = &stacks->list[i];
        if (other->lowest <= stack->lowest && stack->top < other->top &&
            other->lowest >= other->floor) {
            return true;
        }
    }
    return stack->lowest == stack->top;
}

Mcufarm__V1__Stack **measures_describe_stacks(struct session *session, size_t *count)
{
    struct machine *m = session->machine;
    Mcufarm__V1__Stack **list = pool_list(&session->pool, m->stacks.count);
    *count = 0;
    for (unsigned i = 0; i < m->stacks.count; i++) {
        if (i == 0 || !is_part_of_another(&m->stacks, stacks_describe(m, i))) {
            list[(*count)++] = describe_stack(session, i);
        }
    }
    return list;
}

void measures_read_stacks(struct session *session)
{
    Mcufarm__V1__ReadStacksReply body = MCUFARM__V1__READ_STACKS_REPLY__INIT;
    body.stacks = measures_describe_stacks(session, &body.n_stacks);
    body.cut = session->machine->stacks.count == MAX_STACKS;
    reply_answer(session, &body.base);
}

/* ---- Coverage */

bool measures_check_coverage(struct session *session, struct sim_error *error)
{
    return lines_exist(&session->firmware.symbols) ||
           sim_fail(error, "the images have no table of lines, which coverage needs: give an ELF "
                           "built with -g");
}

/* A name ends with its line, whatever the image says. */
static void put_name(FILE *lcov, const char *name)
{
    fprintf(lcov, "%.*s\n", (int)strcspn(name, "\r\n"), name);
}

/* Writes the record of the file whose items are `first` to before `end`. */
static Mcufarm__V1__FileCoverage *put_record(struct pool *pool, FILE *lcov,
                                             const struct covered_item *first,
                                             const struct covered_item *end)
{
    Mcufarm__V1__FileCoverage *out = pool_message(pool, &mcufarm__v1__file_coverage__descriptor);
    out->file = (char *)first->file;
    fputs("TN:\nSF:", lcov);
    put_name(lcov, first->file);
    const struct covered_item *item = first;
    for (; item < end && item->function != NULL; item++) {
        fprintf(lcov, "FN:%u,", item->line);
        put_name(lcov, item->function);
    }
    for (item = first; item < end && item->function != NULL; item++) {
        fprintf(lcov, "FNDA:%d,", item->has_run);
        put_name(lcov, item->function);
        out->functions++;
        out->covered_functions += item->has_run;
    }
    fprintf(lcov, "FNF:%" PRIu32 "\nFNH:%" PRIu32 "\n", out->functions, out->covered_functions);
    for (; item < end; item++) {
        fprintf(lcov, "DA:%u,%d\n", item->line, item->has_run);
        out->lines++;
        out->covered_lines += item->has_run;
    }
    fprintf(lcov, "LF:%" PRIu32 "\nLH:%" PRIu32 "\nend_of_record\n", out->lines,
            out->covered_lines);
    return out;
}

/* Returns how much of what it wrote is of the files that fit. */
static long put_records(struct pool *pool, FILE *lcov, const struct line_coverage *coverage,
                        Mcufarm__V1__Coverage *body)
{
    body->files = pool_list(pool, NAMED_MAX_BYTES / ITEM_BYTES);
    size_t room_bytes = NAMED_MAX_BYTES;
    long kept_bytes = 0;
    for (size_t first = 0, end = 0; first < coverage->count; first = end) {
        const char *file = coverage->items[first].file;
        while (end < coverage->count && strcmp(coverage->items[end].file, file) == 0) {
            end++;
        }
        Mcufarm__V1__FileCoverage *summary =
            room_bytes > 0 ? put_record(pool, lcov, &coverage->items[first], &coverage->items[end])
                           : NULL;
        if (naming_has_room(&room_bytes, (size_t)(ftell(lcov) - kept_bytes) + strlen(file))) {
            body->files[body->n_files++] = summary;
            kept_bytes = ftell(lcov);
        } else {
            body->files_dropped++;
        }
    }
    return kept_bytes;
}

Mcufarm__V1__Coverage *measures_describe_coverage(struct session *session, const char *containing,
                                                  struct sim_error *error)
{
    struct machine *m = session->machine;
    struct line_coverage coverage;
    if (!measures_check_coverage(session, error) ||
        !line_coverage_take(&session->firmware.symbols, m, containing, &coverage, error)) {
        return NULL;
    }
    Mcufarm__V1__Coverage *body = pool_message(&session->pool, &mcufarm__v1__coverage__descriptor);
    body->gathered = coverage_exists(m);
    char *text = NULL;
    size_t size = 0;
    FILE *lcov = open_memstream(&text, &size);
    long kept_bytes = lcov != NULL ? put_records(&session->pool, lcov, &coverage, body) : 0;
    if (lcov == NULL || ferror(lcov) || fclose(lcov) != 0) {
        link_fatal("it ran out of memory");
    }
    body->lcov = pool_format(&session->pool, "%.*s", (int)kept_bytes, text);
    free(text);
    free(coverage.items);
    return body;
}

void measures_read_coverage(struct session *session,
                            const Mcufarm__V1__ReadCoverageRequest *request)
{
    struct sim_error error;
    Mcufarm__V1__Coverage *body = measures_describe_coverage(session, request->containing, &error);
    if (body == NULL) {
        reply_invalid(&error);
        return;
    }
    if (request->clear) {
        coverage_clear(session->machine);
    }
    reply_answer(session, &body->base);
}
