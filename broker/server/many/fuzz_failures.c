#include "broker/server/many/fuzz_failures.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/wire/corpus_file.h"
#include "proto/wire/frame.h"

enum {
    NAME_MAX_BYTES = 64,
    FAILURE_MAX_BYTES = WIRE_MIB,
    FAILURE_SPARE_BYTES = WIRE_MIB / 4,
    FAILURES_MAX_BYTES = 8 * WIRE_MIB,
};

/* Clients put these in the names of files. */
static bool is_name(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-");
    return length > 0 && length <= NAME_MAX_BYTES && text[length] == '\0';
}

const char *fuzz_failure_offence(const Mcufarm__V1__FuzzFailure *failure)
{
    if (!is_name(failure->id) || !is_name(failure->kind)) {
        return "gave a failure an impossible id or kind";
    }
    if (failure->result == NULL || failure->result->stop == NULL) {
        return "sent a failure without a verdict";
    }
    if (failure->input.len > CORPUS_INPUT_MAX_BYTES ||
        protobuf_c_message_get_packed_size(&failure->base) > FAILURE_MAX_BYTES) {
        return "sent a failure that is too large";
    }
    return NULL;
}

/* Returns `count` if there is none. */
static size_t index_of(const struct fuzz_failures *failures, const char *id)
{
    size_t index = 0;
    while (index < failures->count && strcmp(failures->list[index]->id, id) != 0) {
        index++;
    }
    return index;
}

/* Decoding it afresh puts a bound on the memory that is kept. */
static Mcufarm__V1__FuzzFailure *copy_of(const Mcufarm__V1__FuzzFailure *failure)
{
    size_t size;
    uint8_t *frame = wire_pack(&failure->base, &size);
    ProtobufCMessage *copy = NULL;
    bool is_copied = frame != NULL &&
                     wire_unpack(failure->base.descriptor, frame + WIRE_HEADER_BYTES,
                                 size - WIRE_HEADER_BYTES, FAILURE_SPARE_BYTES, &copy) == WIRE_OK;
    free(frame);
    return is_copied ? (Mcufarm__V1__FuzzFailure *)copy : NULL;
}

/* Minimising also makes bytes plainer, so a finder's later word is the better one. */
static bool is_better(const struct fuzz_failures *failures, size_t index, size_t input_bytes,
                      unsigned finder)
{
    size_t known_bytes = failures->list[index]->input.len;
    return input_bytes < known_bytes ||
           (input_bytes == known_bytes && finder == failures->notes[index].finder);
}

void fuzz_failures_add(struct fuzz_failures *failures, const Mcufarm__V1__FuzzFailure *failure,
                       unsigned finder, uint64_t execution)
{
    size_t index = index_of(failures, failure->id);
    bool is_new = index == failures->count;
    if (!is_new && !is_better(failures, index, failure->input.len, finder)) {
        return;
    }
    size_t bytes = protobuf_c_message_get_packed_size(&failure->base);
    size_t all_bytes = failures->bytes + bytes - (is_new ? 0 : failures->notes[index].bytes);
    Mcufarm__V1__FuzzFailure *copy =
        index < FUZZ_MAX_FAILURES && all_bytes <= FAILURES_MAX_BYTES ? copy_of(failure) : NULL;
    if (copy == NULL) {
        failures->left_out |= is_new;
        return;
    }
    copy->count = is_new ? 0 : failures->list[index]->count;
    copy->first_execution = is_new ? execution : failures->list[index]->first_execution;
    wire_free(failures->list[index]);
    failures->list[index] = copy;
    failures->notes[index].finder = finder;
    failures->notes[index].bytes = bytes;
    failures->notes[index].is_reported = false;
    failures->bytes = all_bytes;
    failures->count += is_new;
}

void fuzz_failures_count(struct fuzz_failures *failures, const char *id, uint64_t executions)
{
    size_t index = index_of(failures, id);
    if (index < failures->count) {
        uint64_t *count = &failures->list[index]->count;
        *count += MIN(executions, INT64_MAX - *count);
    }
}

size_t fuzz_failures_take_news(struct fuzz_failures *failures,
                               Mcufarm__V1__FuzzFailure *news[FUZZ_MAX_FAILURES])
{
    size_t count = 0;
    for (size_t i = 0; i < failures->count; i++) {
        if (!failures->notes[i].is_reported) {
            failures->notes[i].is_reported = true;
            news[count++] = failures->list[i];
        }
    }
    return count;
}

void fuzz_failures_free(struct fuzz_failures *failures)
{
    for (size_t i = 0; i < failures->count; i++) {
        wire_free(failures->list[i]);
    }
}
