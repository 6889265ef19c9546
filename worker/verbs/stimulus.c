/* What the client does to the board: input and other stimuli. */
#include <assert.h>
#include <string.h>

#include "sim/core/stimulus.h"
#include "worker/feed.h"
#include "worker/feed_buffer.h"
#include "worker/verbs/verbs.h"

static_assert((int)WIRE_INPUT_MAX_BYTES == (int)CONSOLE_INPUT_MAX, "one limit for input");

struct filling {
    struct feed_buffer buffer;
    ProtobufCBinaryData data;
};

/* A request's stimuli as the simulator takes them. One message can make several. */
struct script {
    struct session *session;
    bool has_lead_in;
    struct stimulus *list;
    size_t count;
    struct filling *fillings; /* of buffers, which cannot fail, and so come last */
    size_t filling_count;
    uint64_t now_ps;
};

static struct stimulus *add(struct script *script, const struct stimulus *timing,
                            enum stimulus_kind kind, const char *target)
{
    struct stimulus *stimulus = &script->list[script->count++];
    *stimulus = *timing;
    stimulus->kind = kind;
    stimulus->target = target;
    return stimulus;
}

static bool read_input(const Mcufarm__V1__Input *message, struct console_input *input,
                       struct sim_error *error)
{
    enum input_pace pace;
    if (!feed_read_pace(message->pace, &pace, error)) {
        return false;
    }
    *input = (struct console_input){
        .uart = message->uart[0] != '\0' ? message->uart : NULL,
        .pace = pace,
        .after = (const uint8_t *)message->after,
        .after_size = strlen(message->after),
    };
    if (message->content_case == MCUFARM__V1__INPUT__CONTENT_TEXT) {
        input->bytes = (const uint8_t *)message->text;
        input->size = strlen(message->text);
    } else if (message->content_case == MCUFARM__V1__INPUT__CONTENT_DATA) {
        input->bytes = message->data.data;
        input->size = message->data.len;
    }
    return true;
}

static bool add_input(struct script *script, const struct stimulus *timing,
                      const Mcufarm__V1__Input *message, struct sim_error *error)
{
    struct console_input input;
    if (!read_input(message, &input, error)) {
        return false;
    }
    if (input.after_size > 0) {
        return sim_fail(error, "input in a stimulus cannot wait for text: give it a time, or use "
                               "`after` in send_input or in a run's `input`");
    }
    struct stimulus *stimulus = add(script, timing, STIMULUS_UART, input.uart);
    stimulus->bytes = input.bytes;
    stimulus->size = input.size;
    stimulus->pace = input.pace;
    return true;
}

static bool add_pin(struct script *script, const struct stimulus *timing,
                    const Mcufarm__V1__PinStimulus *pin, struct sim_error *error)
{
    static const char *const drives[] = {
        [DRIVE_NONE] = "float", [DRIVE_LOW] = "low", [DRIVE_HIGH] = "high", NULL};
    if (pin->setting_case == MCUFARM__V1__PIN_STIMULUS__SETTING_DRIVE) {
        unsigned drive;
        if (!words_find(drives, "drive", pin->drive, &drive, error)) {
            return false;
        }
        add(script, timing, STIMULUS_DRIVE, pin->name)->drive = drive;
        return true;
    }
    if (pin->setting_case != MCUFARM__V1__PIN_STIMULUS__SETTING_VOLTS) {
        return sim_fail(error, "say what to do to the pin '%.32s': give `drive` or `volts`",
                        pin->name);
    }
    double microvolts = pin->volts * UV_PER_V;
    if (!(microvolts >= 0 && microvolts <= STIMULUS_MAX_UV)) {
        return sim_fail(error, "%.32s cannot have %g V: a voltage is from 0 to %g V", pin->name,
                        pin->volts, (double)STIMULUS_MAX_UV / UV_PER_V);
    }
    add(script, timing, STIMULUS_VOLTAGE, pin->name)->microvolts = (uint32_t)(microvolts + 0.5);
    return true;
}

static bool add_button(struct script *script, const struct stimulus *timing,
                       const Mcufarm__V1__ButtonStimulus *button, struct sim_error *error)
{
    static const char *const actions[] = {[false] = "release", [true] = "press", NULL};
    unsigned pressed = true;
    if (button->action[0] != '\0' &&
        !words_find(actions, "action on a button", button->action, &pressed, error)) {
        return false;
    }
    add(script, timing, STIMULUS_BUTTON, button->name)->pressed = pressed;
    if (button->hold_ns > 0) {
        struct stimulus *release = add(script, timing, STIMULUS_BUTTON, button->name);
        release->timed = true;
        release->time_ps = words_time_after(timing->time_ps, button->hold_ns);
    }
    return pressed || button->hold_ns == 0 ||
           sim_fail(error, "`hold_ns` goes with a press, not with a release");
}

static bool add_values(struct script *script, const struct stimulus *timing,
                       const Mcufarm__V1__PartValuesStimulus *message, struct sim_error *error)
{
    for (size_t i = 0; i < message->n_values; i++) {
        struct stimulus *stimulus = add(script, timing, STIMULUS_VALUE, message->part);
        stimulus->value_name = message->values[i]->key;
        stimulus->value = message->values[i]->value;
    }
    return message->n_values > 0 ||
           sim_fail(error, "say what to set in the part '%.32s': give `values`", message->part);
}

static bool add_fault(struct script *script, const struct stimulus *timing,
                      const Mcufarm__V1__PartFaultStimulus *message, struct sim_error *error)
{
    const char *kinds[PART_FAULT_HOLD_SDA + 2];
    for (unsigned i = 0; i < COUNT_OF(kinds); i++) {
        kinds[i] = part_fault_name(i);
    }
    const Mcufarm__V1__PartFault *fault = message->fault;
    unsigned kind;
    if (!words_find(kinds, "kind of fault", fault != NULL ? fault->kind : "", &kind, error) ||
        fault == NULL) {
        return false;
    }
    add(script, timing, STIMULUS_FAULT, message->part)->fault = (struct part_fault){
        .kind = kind,
        .skip = fault->skip,
        .count = fault->count,
        .stall_ps = words_time_after(0, fault->stall_ns),
    };
    return true;
}

static void add_memory(struct script *script, const struct stimulus *timing,
                       const Mcufarm__V1__PartMemoryStimulus *message)
{
    struct stimulus *stimulus = add(script, timing, STIMULUS_MEMORY, message->part);
    stimulus->offset = message->offset;
    stimulus->bytes = message->data.data;
    stimulus->size = message->data.len;
}

static bool add_filling(struct script *script, const struct stimulus *timing,
                        const Mcufarm__V1__FeedStimulus *message, struct sim_error *error)
{
    if (timing->timed) {
        return sim_fail(error, "a buffer is fed at once, not at a time: run up to that time "
                               "first, or use `after` or `after_at` in a run");
    }
    struct filling *filling = &script->fillings[script->filling_count++];
    filling->data = message->data;
    return feed_buffer_find(script->session, message->into->buffer, &filling->buffer, error);
}

static bool add_feed(struct script *script, const struct stimulus *timing,
                     const Mcufarm__V1__FeedStimulus *message, struct sim_error *error)
{
    if (feed_is_buffer(message->into)) {
        return add_filling(script, timing, message, error);
    }
    struct stimulus *stimulus = &script->list[script->count++];
    if (!feed_read_stimulus(message->into, stimulus, error)) {
        return false;
    }
    stimulus->timed = timing->timed;
    stimulus->time_ps = timing->time_ps;
    stimulus->bytes = message->data.data;
    stimulus->size = message->data.len;
    return true;
}

static struct stimulus read_timing(const Mcufarm__V1__Stimulus *message, uint64_t now_ps)
{
    uint64_t time_ps = now_ps;
    if (message->when_case == MCUFARM__V1__STIMULUS__WHEN_DELAY_NS) {
        time_ps = words_time_after(now_ps, message->delay_ns);
    } else if (message->when_case == MCUFARM__V1__STIMULUS__WHEN_AT_NS &&
               message->at_ns != now_ps / PS_PER_NS) {
        /* The time that clients see is rounded down, and is not to count as past. */
        time_ps = words_time_after(0, message->at_ns);
    }
    return (struct stimulus){.timed = time_ps != now_ps, .time_ps = time_ps};
}

static bool add_stimulus(struct script *script, const Mcufarm__V1__Stimulus *message,
                         struct sim_error *error)
{
    struct stimulus timing = read_timing(message, script->now_ps);
    if (lead_in_holds(message)) {
        return script->has_lead_in ||
               sim_fail(error, "a feed can have `after` or `after_at` only among the stimuli of a "
                               "`run`; attempts have those in `start`");
    }
    switch (message->action_case) {
    case MCUFARM__V1__STIMULUS__ACTION_PIN:
        return add_pin(script, &timing, message->pin, error);
    case MCUFARM__V1__STIMULUS__ACTION_BUTTON:
        return add_button(script, &timing, message->button, error);
    case MCUFARM__V1__STIMULUS__ACTION_INPUT:
        return add_input(script, &timing, message->input, error);
    case MCUFARM__V1__STIMULUS__ACTION_PART_VALUES:
        return add_values(script, &timing, message->part_values, error);
    case MCUFARM__V1__STIMULUS__ACTION_PART_FAULT:
        return add_fault(script, &timing, message->part_fault, error);
    case MCUFARM__V1__STIMULUS__ACTION_PART_MEMORY:
        add_memory(script, &timing, message->part_memory);
        return true;
    case MCUFARM__V1__STIMULUS__ACTION_FEED:
        return add_feed(script, &timing, message->feed, error);
    default:
        return sim_fail(error, "a stimulus needs one of pin, button, input, part_values, "
                               "part_fault, part_memory and feed");
    }
}

static bool read_script(struct session *session, const struct stimulus_request *request,
                        struct script *script, struct sim_error *error)
{
    Mcufarm__V1__Stimulus *const *messages = request->stimuli;
    size_t count = request->count;
    size_t most = 0;
    size_t feeds = 0;
    for (size_t i = 0; i < count; i++) {
        bool has_values = messages[i]->action_case == MCUFARM__V1__STIMULUS__ACTION_PART_VALUES;
        most += has_values ? messages[i]->part_values->n_values : 2; /* a press and its release */
        feeds += messages[i]->action_case == MCUFARM__V1__STIMULUS__ACTION_FEED;
    }
    *script = (struct script){
        .session = session,
        .has_lead_in = request->has_lead_in,
        .fillings = feeds > 0 ? pool_take(&session->pool, feeds, sizeof(*script->fillings)) : NULL,
        .list = pool_take(&session->pool, most, sizeof(*script->list)),
        .now_ps = machine_now(session->machine),
    };
    for (size_t i = 0; i < count; i++) {
        if (!add_stimulus(script, messages[i], error)) {
            return false;
        }
    }
    return true;
}

bool stimulus_give(struct session *session, const struct stimulus_request *request)
{
    struct script script;
    struct console_input input;
    struct sim_error error;
    if (!read_script(session, request, &script, &error) ||
        (request->input != NULL && !read_input(request->input, &input, &error))) {
        return reply_invalid(&error);
    }
    struct stimulus_batch batch = {
        .stimuli = script.list,
        .count = script.count,
        .cancel_pending = request->cancel_pending,
        .input = request->input != NULL ? &input : NULL,
    };
    enum batch_outcome outcome = stimuli_give_batch(session->machine, &batch, &error);
    if (outcome == BATCH_TOO_LARGE) {
        link_refuse(WIRE_ERROR_LIMIT, "%s", error.message);
        return false;
    }
    if (outcome != BATCH_GIVEN) {
        return reply_invalid(&error);
    }
    for (size_t i = 0; i < script.filling_count; i++) {
        const struct filling *filling = &script.fillings[i];
        feed_buffer_fill(&filling->buffer, session->machine, filling->data.data, filling->data.len);
    }
    return true;
}

void stimulus_send_input(struct session *session, const Mcufarm__V1__SendInputRequest *request)
{
    if (request->input == NULL) {
        link_refuse(WIRE_ERROR_INVALID_ARGUMENT, "there is nothing to send: give `input`");
        return;
    }
    if (stimulus_give(session, &(struct stimulus_request){.input = request->input})) {
        Mcufarm__V1__SendInputReply body = MCUFARM__V1__SEND_INPUT_REPLY__INIT;
        body.queued_input_bytes = console_queued_bytes(session->machine);
        reply_answer(session, &body.base);
    }
}

void stimulus_stimulate(struct session *session, const Mcufarm__V1__StimulateRequest *request)
{
    struct stimulus_request given = {request->stimuli, request->n_stimuli,
                                     .cancel_pending = request->cancel_pending};
    if (stimulus_give(session, &given)) {
        Mcufarm__V1__StimulateReply body = MCUFARM__V1__STIMULATE_REPLY__INIT;
        body.time_ns = machine_now(session->machine) / PS_PER_NS;
        body.pending_stimuli = (uint32_t)stimuli_pending(session->machine);
        reply_answer(session, &body.base);
    }
}
