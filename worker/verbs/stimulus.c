/* Input from the client to the board. */
#include <assert.h>
#include <string.h>

#include "sim/core/console.h"
#include "worker/verbs/verbs.h"

static_assert((int)WIRE_INPUT_MAX_BYTES == (int)CONSOLE_INPUT_MAX, "one limit for input");

bool stimulus_queue_input(struct session *session, const Mcufarm__V1__Input *input)
{
    bool back_to_back = strcmp(input->pace, "line") == 0;
    if (!back_to_back && input->pace[0] != '\0' && strcmp(input->pace, "ready") != 0) {
        link_refuse(WIRE_ERROR_INVALID_ARGUMENT,
                    "unknown input pace '%.64s': use 'ready' or 'line'", input->pace);
        return false;
    }
    struct console_input queued = {
        .uart = input->uart[0] != '\0' ? input->uart : NULL,
        .pace = back_to_back ? PACE_LINE : PACE_READY,
        .after = (const uint8_t *)input->after,
        .after_size = strlen(input->after),
    };
    if (input->content_case == MCUFARM__V1__INPUT__CONTENT_TEXT) {
        queued.bytes = (const uint8_t *)input->text;
        queued.size = strlen(input->text);
    } else if (input->content_case == MCUFARM__V1__INPUT__CONTENT_DATA) {
        queued.bytes = input->data.data;
        queued.size = input->data.len;
    }
    struct sim_error error;
    if (!console_queue_input(session->machine, &queued, &error)) {
        bool full = console_queued_bytes(session->machine) + queued.size > CONSOLE_INPUT_MAX;
        link_refuse(full ? WIRE_ERROR_LIMIT : WIRE_ERROR_INVALID_ARGUMENT, "%s", error.message);
        return false;
    }
    return true;
}

void stimulus_send_input(struct session *session, const Mcufarm__V1__SendInputRequest *request)
{
    if (request->input == NULL) {
        link_refuse(WIRE_ERROR_INVALID_ARGUMENT, "there is nothing to send: give `input`");
        return;
    }
    if (!stimulus_queue_input(session, request->input)) {
        return;
    }
    Mcufarm__V1__SendInputReply body = MCUFARM__V1__SEND_INPUT_REPLY__INIT;
    body.queued_input_bytes = console_queued_bytes(session->machine);
    Mcufarm__V1__Response answer = MCUFARM__V1__RESPONSE__INIT;
    answer.body_case = MCUFARM__V1__RESPONSE__BODY_SEND_INPUT;
    answer.send_input = &body;
    reply_answer(session, &answer);
}
