#include "worker/attempts/variant.h"

#include <inttypes.h>
#include <string.h>

#include "proto/wire/fields.h"
#include "worker/escaping.h"

enum {
    TOLD_NAME_BYTES = 100,
    TOLD_INPUT_BYTES = 40,
};

/* ---- The attempt's own run */

/* A field that cannot tell its default from nothing counts as set only with another value. */
static bool has_value(const char *message, const ProtobufCFieldDescriptor *field)
{
    const void *value = message + field->offset;
    const void *quantifier = message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        return *(const size_t *)quantifier != 0;
    }
    if (field_is_in_oneof(field)) {
        return *(const uint32_t *)quantifier == field->id;
    }
    if (field->type == PROTOBUF_C_TYPE_STRING) {
        return **(const char *const *)value != '\0';
    }
    return field_value_size(field) == sizeof(uint32_t) ? *(const uint32_t *)value != 0
                                                       : *(const uint64_t *)value != 0;
}

static void replace_fields(Mcufarm__V1__RunRequest *run, const Mcufarm__V1__RunRequest *own)
{
    const ProtobufCMessageDescriptor *type = run->base.descriptor;
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        if (!has_value((const char *)own, field)) {
            continue;
        }
        bool is_list = field->label == PROTOBUF_C_LABEL_REPEATED;
        memcpy((char *)run + field->offset, (const char *)own + field->offset,
               is_list ? sizeof(void *) : field_value_size(field));
        if (is_list) {
            memcpy((char *)run + field->quantifier_offset,
                   (const char *)own + field->quantifier_offset, sizeof(size_t));
        } else if (field_is_in_oneof(field)) {
            field_mark_set(&run->base, field);
        }
    }
}

/* Gives the run a list of its own: its stimuli, and then these. */
static void append_stimuli(Mcufarm__V1__RunRequest *run, Mcufarm__V1__Stimulus *const *more,
                           size_t count, struct pool *pool)
{
    Mcufarm__V1__Stimulus **list = pool_list(pool, run->n_stimuli + count);
    for (size_t i = 0; i < run->n_stimuli + count; i++) {
        list[i] = i < run->n_stimuli ? run->stimuli[i] : more[i - run->n_stimuli];
    }
    run->stimuli = list;
    run->n_stimuli += count;
}

static void merge(Mcufarm__V1__RunRequest *run, const Mcufarm__V1__RunRequest *own,
                  struct pool *pool)
{
    Mcufarm__V1__Stimulus **shared = run->stimuli;
    size_t shared_count = run->n_stimuli;
    replace_fields(run, own);
    if (shared_count != 0 && own->n_stimuli != 0) {
        run->stimuli = shared;
        run->n_stimuli = shared_count;
        append_stimuli(run, own->stimuli, own->n_stimuli, pool);
    }
}

static const char *find_unsuited_field(const Mcufarm__V1__RunRequest *run)
{
    if (run->session[0] != '\0') {
        return "session";
    }
    if (run->step != NULL) {
        return "step";
    }
    if (run->trace != NULL || run->waveform != NULL) {
        return run->trace != NULL ? "trace" : "waveform";
    }
    if (run->stream_console || run->gather_coverage) {
        return run->stream_console ? "stream_console" : "gather_coverage";
    }
    return NULL;
}

bool variant_has_own_names(const Mcufarm__V1__Attempt *attempt)
{
    const Mcufarm__V1__RunRequest *run = attempt != NULL ? attempt->run : NULL;
    return run != NULL &&
           (run->until_at[0] != '\0' || run->until_value != NULL || run->n_breakpoints != 0 ||
            run->n_watchpoints != 0 || run->n_read_pins != 0 || run->n_read_parts != 0 ||
            run->n_read_variables != 0 || run->n_read_peripherals != 0 || run->read_stacks);
}

/* ---- Sweeps */

static ProtobufCBinaryData bytes_of_text(char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static ProtobufCBinaryData swept_input(const Mcufarm__V1__InputSweep *inputs, uint64_t step)
{
    return inputs->n_texts != 0 ? bytes_of_text(inputs->texts[step]) : inputs->data[step];
}

/* Makes the run's input the variant's own, with its content as `data`. */
static ProtobufCBinaryData *own_content(struct variant *variant)
{
    Mcufarm__V1__Input *input = &variant->input;
    if (variant->run.input == input) {
        return &input->data;
    }
    *input = variant->run.input != NULL ? *variant->run.input
                                        : (Mcufarm__V1__Input)MCUFARM__V1__INPUT__INIT;
    if (input->content_case != MCUFARM__V1__INPUT__CONTENT_DATA) {
        bool has_text = input->content_case == MCUFARM__V1__INPUT__CONTENT_TEXT;
        input->data = bytes_of_text(has_text ? input->text : "");
        input->content_case = MCUFARM__V1__INPUT__CONTENT_DATA;
    }
    variant->run.input = input;
    return &input->data;
}

static bool sweep_byte(struct variant *variant, const Mcufarm__V1__ByteSweep *byte, uint64_t step,
                       struct pool *pool, struct sim_error *error)
{
    ProtobufCBinaryData *content = own_content(variant);
    if (byte->offset >= content->len) {
        return sim_fail(error,
                        "a sweep varies byte %" PRIu32 " of the run's `input`, which has %zu "
                        "bytes: give a lower `offset`, or a longer input",
                        byte->offset, content->len);
    }
    content->data = memcpy(pool_take(pool, content->len, 1), content->data, content->len);
    content->data[byte->offset] = (uint8_t)(byte->first + step);
    return true;
}

/* A time that is too late to count is as good as never. */
static uint64_t add_saturating(uint64_t time_ns, uint64_t more_ns)
{
    return time_ns + min_u64(more_ns, UINT64_MAX - time_ns);
}

static bool sweep_time(Mcufarm__V1__RunRequest *run, const Mcufarm__V1__TimeSweep *time,
                       uint64_t step, struct pool *pool, struct sim_error *error)
{
    if (time->stimulus >= run->n_stimuli) {
        return sim_fail(error,
                        "a sweep delays stimulus %" PRIu32 ", but the run has %zu `stimuli`, "
                        "which count from 0; to delay input, give it as a stimulus",
                        time->stimulus, run->n_stimuli);
    }
    append_stimuli(run, NULL, 0, pool);
    Mcufarm__V1__Stimulus *later = pool_take(pool, 1, sizeof(*later));
    *later = *run->stimuli[time->stimulus];
    run->stimuli[time->stimulus] = later;
    uint64_t shift_ns = step * time->step_ns;
    if (later->when_case == MCUFARM__V1__STIMULUS__WHEN_AT_NS) {
        later->at_ns = add_saturating(later->at_ns, shift_ns);
    } else {
        bool has_delay = later->when_case == MCUFARM__V1__STIMULUS__WHEN_DELAY_NS;
        later->delay_ns = add_saturating(has_delay ? later->delay_ns : 0, shift_ns);
        later->when_case = MCUFARM__V1__STIMULUS__WHEN_DELAY_NS;
    }
    return true;
}

static bool apply_sweeps(struct variant *variant, struct pool *pool, struct sim_error *error)
{
    Mcufarm__V1__Sweep *const *sweeps = variant->request->sweeps;
    size_t count = variant->request->n_sweeps;
    /* Whole inputs come first, wherever their sweep stands, so that bytes of them can vary. */
    for (size_t i = 0; i < count; i++) {
        if (sweeps[i]->varies_case == MCUFARM__V1__SWEEP__VARIES_INPUTS) {
            *own_content(variant) = swept_input(sweeps[i]->inputs, variant->steps[i]);
        }
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        uint64_t step = variant->steps[i];
        if (sweeps[i]->varies_case == MCUFARM__V1__SWEEP__VARIES_SEED) {
            variant->has_seed = true;
            variant->seed = sweeps[i]->seed->first + step;
        } else if (sweeps[i]->varies_case == MCUFARM__V1__SWEEP__VARIES_BYTE) {
            ok = sweep_byte(variant, sweeps[i]->byte, step, pool, error);
        } else if (sweeps[i]->varies_case == MCUFARM__V1__SWEEP__VARIES_TIME) {
            ok = sweep_time(&variant->run, sweeps[i]->time, step, pool, error);
        }
    }
    return ok;
}

bool variant_compose(struct variant *variant, struct pool *pool, struct sim_error *error)
{
    static const Mcufarm__V1__RunRequest plain_run = MCUFARM__V1__RUN_REQUEST__INIT;
    const Mcufarm__V1__Attempt *attempt = variant->attempt;
    variant->run = variant->request->run != NULL ? *variant->request->run : plain_run;
    if (attempt != NULL && attempt->run != NULL) {
        merge(&variant->run, attempt->run, pool);
    }
    variant->has_seed =
        attempt != NULL && attempt->has_seed_case == MCUFARM__V1__ATTEMPT__HAS_SEED_SEED;
    variant->seed = variant->has_seed ? attempt->seed : 0;
    const char *unsuited = find_unsuited_field(&variant->run);
    if (unsuited != NULL) {
        return sim_fail(error,
                        "the run of an attempt cannot have `%s`: leave it out, and `reopen` the "
                        "attempt to look closer",
                        unsuited);
    }
    return apply_sweeps(variant, pool, error);
}

/* ---- In words */

static char *describe_input(ProtobufCBinaryData input, struct pool *pool)
{
    size_t size = min_u64(input.len, TOLD_INPUT_BYTES);
    const char *text = escaping_format(pool, input.data, size);
    return pool_format(pool, "input \"%s\"%s", text, size < input.len ? "..." : "");
}

static char *describe_step(const Mcufarm__V1__Sweep *sweep, uint64_t step, struct pool *pool)
{
    switch (sweep->varies_case) {
    case MCUFARM__V1__SWEEP__VARIES_SEED:
        return pool_format(pool, "seed %" PRIu64, sweep->seed->first + step);
    case MCUFARM__V1__SWEEP__VARIES_TIME:
        return pool_format(pool, "stimulus %" PRIu32 " later by %" PRIu64 " ns",
                           sweep->time->stimulus, step * sweep->time->step_ns);
    case MCUFARM__V1__SWEEP__VARIES_BYTE:
        return pool_format(pool, "byte %" PRIu32 " is 0x%02" PRIx64, sweep->byte->offset,
                           sweep->byte->first + step);
    default:
        return describe_input(swept_input(sweep->inputs, step), pool);
    }
}

static char *join(char *text, char *more, struct pool *pool)
{
    return text[0] != '\0' ? pool_format(pool, "%s; %s", text, more) : more;
}

static bool has_sweep(const Mcufarm__V1__AttemptsRequest *request,
                      Mcufarm__V1__Sweep__VariesCase kind)
{
    for (size_t i = 0; i < request->n_sweeps; i++) {
        if (request->sweeps[i]->varies_case == kind) {
            return true;
        }
    }
    return false;
}

/* Without a name, what it has that no sweep replaces. */
static char *describe_attempt(const struct variant *variant, struct pool *pool)
{
    const Mcufarm__V1__Attempt *attempt = variant->attempt;
    if (attempt->name[0] != '\0') {
        return pool_format(pool, "%.*s", TOLD_NAME_BYTES, attempt->name);
    }
    char *text = "";
    const Mcufarm__V1__Input *input = attempt->run != NULL ? attempt->run->input : NULL;
    if (input != NULL && input->content_case != MCUFARM__V1__INPUT__CONTENT__NOT_SET &&
        !has_sweep(variant->request, MCUFARM__V1__SWEEP__VARIES_INPUTS)) {
        bool has_text = input->content_case == MCUFARM__V1__INPUT__CONTENT_TEXT;
        text = describe_input(has_text ? bytes_of_text(input->text) : input->data, pool);
    }
    if (attempt->has_seed_case == MCUFARM__V1__ATTEMPT__HAS_SEED_SEED &&
        !has_sweep(variant->request, MCUFARM__V1__SWEEP__VARIES_SEED)) {
        text = join(text, pool_format(pool, "seed %" PRIu64, attempt->seed), pool);
    }
    return text;
}

char *variant_describe(const struct variant *variant, struct pool *pool)
{
    char *text = variant->attempt != NULL ? describe_attempt(variant, pool) : "";
    for (size_t i = 0; i < variant->request->n_sweeps; i++) {
        text =
            join(text, describe_step(variant->request->sweeps[i], variant->steps[i], pool), pool);
    }
    return text;
}
