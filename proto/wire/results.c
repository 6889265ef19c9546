/* Making and judging the results of runs. */
#include "proto/wire/results.h"

#include "proto/wire/utf8.h"

#include <string.h>

static bool is_given(const char *text)
{
    return text != NULL && text[0] != '\0';
}

bool results_awaits_match(const Mcufarm__V1__RunRequest *request)
{
    return is_given(request->until) || request->until_pin != NULL || is_given(request->until_at) ||
           request->until_value != NULL;
}

bool results_is_bad_stop(const Mcufarm__V1__RunRequest *request, const char *reason,
                         int32_t exit_code)
{
    if (strcmp(reason, "matched") == 0 || strcmp(reason, "quota") == 0) {
        return false;
    }
    return results_awaits_match(request) || strcmp(reason, "fault") == 0 ||
           strcmp(reason, "stuck") == 0 || (exit_code != 0 && strcmp(reason, "exited") == 0);
}

bool results_set_console(Mcufarm__V1__RunResult *result, uint8_t *bytes, size_t size,
                         uint64_t dropped_bytes)
{
    bool exact;
    result->console = utf8_from_bytes(bytes, size, &exact);
    if (!exact) {
        result->has_console_bytes_case = MCUFARM__V1__RUN_RESULT__HAS_CONSOLE_BYTES_CONSOLE_BYTES;
        result->console_bytes = (ProtobufCBinaryData){size, bytes};
    }
    if (dropped_bytes > 0) {
        result->has_console_dropped_bytes_case =
            MCUFARM__V1__RUN_RESULT__HAS_CONSOLE_DROPPED_BYTES_CONSOLE_DROPPED_BYTES;
        result->console_dropped_bytes = dropped_bytes;
    }
    return result->console != NULL;
}

void results_set_counts(Mcufarm__V1__RunResult *result, uint64_t findings_dropped,
                        uint64_t queued_input_bytes, uint32_t pending_stimuli)
{
    if (findings_dropped > 0) {
        result->has_findings_dropped_case =
            MCUFARM__V1__RUN_RESULT__HAS_FINDINGS_DROPPED_FINDINGS_DROPPED;
        result->findings_dropped = findings_dropped;
    }
    if (queued_input_bytes > 0) {
        result->has_queued_input_bytes_case =
            MCUFARM__V1__RUN_RESULT__HAS_QUEUED_INPUT_BYTES_QUEUED_INPUT_BYTES;
        result->queued_input_bytes = queued_input_bytes;
    }
    if (pending_stimuli > 0) {
        result->has_pending_stimuli_case =
            MCUFARM__V1__RUN_RESULT__HAS_PENDING_STIMULI_PENDING_STIMULI;
        result->pending_stimuli = pending_stimuli;
    }
}
