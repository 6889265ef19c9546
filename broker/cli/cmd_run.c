/* Running firmware, and feeding or ending a run: run, and session run, step, input and cancel. */
#include "broker/cli/commands.h"
#include "broker/cli/create.h"
#include "broker/cli/debugging.h"
#include "broker/cli/feed.h"
#include "broker/cli/files.h"
#include "broker/cli/interactive.h"
#include "broker/cli/interrupt.h"
#include "broker/cli/report.h"
#include "broker/cli/stimuli.h"
#include "broker/cli/trace.h"
#include "broker/cli/values.h"
#include "broker/cli/verdict.h"
#include "broker/cli/waveform.h"
#include "proto/wire/errors.h"
#include "proto/wire/limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RUN_DETAILS                                                                             \
    "The console goes to standard output untouched, as it comes; the findings and the verdict " \
    "go to standard error. Ctrl-C cancels the run.\n"                                           \
    "\n"                                                                                        \
    "The exit status is 1 if the firmware failed: it ended in a fault, got stuck, raised an "   \
    "error finding, exited with a code other than 0, or met none of its --until options.\n"     \
    "\n" PLACE_HELP NAME_HELP "\n\n" STIMULI_HELP "\n" FEED_HELP "\n" TRACE_HELP

/* What the run options ask for. */
struct run_plan {
    Mcufarm__V1__RunRequest request;
    Mcufarm__V1__Input input;
    Mcufarm__V1__PinCondition until_pin;
    struct messages stimuli;
    struct debugging debugging;
    Mcufarm__V1__TraceOptions trace;
    struct waveform_file waveform;
    struct console console;
    bool temporary; /* the session ends with the command */
    bool interactive;
};

/* Input as the options describe it, with no bytes yet. */
static Mcufarm__V1__Input describe_input(const struct cli *cli)
{
    Mcufarm__V1__Input input = MCUFARM__V1__INPUT__INIT;
    input.content_case = MCUFARM__V1__INPUT__CONTENT_DATA;
    input.data = (ProtobufCBinaryData){.data = NULL};
    input.uart = cli_option(cli, OPTION_UART);
    input.pace = cli_option(cli, OPTION_INPUT_PACE);
    input.after = cli_option(cli, OPTION_AFTER);
    return input;
}

static bool plan_limits(struct cli *cli, Mcufarm__V1__RunRequest *request)
{
    const char *duration = cli_option(cli, OPTION_FOR);
    if (duration != NULL) {
        if (!duration_read(cli, "--for", duration, &request->duration_ns)) {
            return false;
        }
        request->has_duration_ns_case = MCUFARM__V1__RUN_REQUEST__HAS_DURATION_NS_DURATION_NS;
    }
    request->until = cli_option(cli, OPTION_UNTIL);
    request->stop_on_fault = cli_has(cli, OPTION_STOP_ON_FAULT);
    if (cli->command == &command_session_step) {
        const char *count = cli->operands[1] != NULL ? cli->operands[1] : "1";
        return number_parse(cli, "COUNT", count, 1, UINT64_MAX, &request->max_instructions);
    }
    return number_option(cli, OPTION_STEPS, 1, UINT64_MAX, &request->max_instructions);
}

static bool plan_baud(struct cli *cli, Mcufarm__V1__RunRequest *request)
{
    uint64_t baud = 0;
    bool ok = number_option(cli, OPTION_BAUD, 1, UINT32_MAX, &baud);
    request->baud = (uint32_t)baud;
    return ok;
}

/* The words of --until-pin that the protocol has other words for. */
static char *condition_of(char *word)
{
    static char *const synonyms[][2] = {
        {"on", "active"}, {"off", "inactive"}, {"1", "high"}, {"0", "low"}};
    for (size_t i = 0; i < sizeof(synonyms) / sizeof(synonyms[0]); i++) {
        if (strcasecmp(word, synonyms[i][0]) == 0) {
            return synonyms[i][1];
        }
    }
    return word;
}

static void plan_until_pin(struct cli *cli, struct run_plan *plan)
{
    char *text = cli_option(cli, OPTION_UNTIL_PIN);
    if (text != NULL) {
        plan->request.until_pin = &plan->until_pin;
        plan->until_pin.name = text_next(&text, "=");
    }
    if (text != NULL) {
        plan->until_pin.condition = condition_of(text_next(&text, ""));
    }
}

/* Makes a list of the values of an option that repeats. */
static bool collect(struct cli *cli, enum option option, char ***list, size_t *count)
{
    *list = calloc(cli->use_count + 1, sizeof(**list));
    if (*list == NULL) {
        return report_no_memory(cli);
    }
    for (const struct option_use *use = cli->uses; use->value != NULL; use++) {
        if (use->option == option) {
            (*list)[(*count)++] = text_trim(use->value);
        }
    }
    return true;
}

static bool plan_readings(struct cli *cli, Mcufarm__V1__RunRequest *request)
{
    return collect(cli, OPTION_SHOW_PIN, &request->read_pins, &request->n_read_pins) &&
           collect(cli, OPTION_SHOW_PART, &request->read_parts, &request->n_read_parts) &&
           collect(cli, OPTION_PRINT, &request->read_variables, &request->n_read_variables) &&
           collect(cli, OPTION_SHOW_PERIPHERAL, &request->read_peripherals,
                   &request->n_read_peripherals);
}

static bool plan_feed(struct cli *cli, struct run_plan *plan, const char *path)
{
    if (path == NULL) {
        return report_usage(cli, "--into and --after-at apply to --input, which is missing");
    }
    /* For --baud, whose UART the run takes from its input. */
    if (cli_has(cli, OPTION_UART)) {
        plan->request.input = &plan->input;
        plan->input.after = NULL;
    }
    return feed_add_stimulus(cli, path, &plan->stimuli);
}

static bool plan_input(struct cli *cli, struct run_plan *plan)
{
    const char *path = cli_option(cli, OPTION_INPUT);
    if (cli_has(cli, OPTION_INTO) || cli_has(cli, OPTION_AFTER_AT)) {
        return plan_feed(cli, plan, path);
    }
    /* Even with nothing to send, the farm is to check the name of a UART. */
    if (path != NULL || cli_has(cli, OPTION_UART)) {
        plan->request.input = &plan->input;
    }
    if (path == NULL) {
        bool idle_pace = cli_has(cli, OPTION_INPUT_PACE) && !cli_has(cli, OPTION_SET);
        return (!cli_has(cli, OPTION_AFTER) && !idle_pace) ||
               report_usage(cli, "--after and --input-pace apply to --input, which is missing");
    }
    plan->interactive = file_is_standard_input(path) && isatty(STDIN_FILENO);
    if (!plan->interactive) {
        return file_read(cli, "input", path, WIRE_INPUT_MAX_BYTES, &plan->input.data);
    }
    return (!cli_has(cli, OPTION_JSON) && plan->request.max_instructions == 0 &&
            !cli_has(cli, OPTION_BY) && !cli_has(cli, OPTION_TRACE) && !cli_has(cli, OPTION_VCD)) ||
           report_usage(cli, "--input - on a terminal is an interactive console, which takes "
                             "neither --json nor --steps, --trace or --vcd");
}

static bool plan_giving(struct cli *cli, struct run_plan *plan)
{
    bool ok = stimuli_parse(cli, NULL, 0, &plan->stimuli) && plan_input(cli, plan);
    plan->request.stimuli = plan->stimuli.items;
    plan->request.n_stimuli = plan->stimuli.count;
    return ok;
}

/* The caller frees the plan, also after a failure. */
static bool plan_run(struct cli *cli, struct run_plan *plan, bool temporary)
{
    *plan = (struct run_plan){
        .request = MCUFARM__V1__RUN_REQUEST__INIT,
        .input = describe_input(cli),
        .until_pin = MCUFARM__V1__PIN_CONDITION__INIT,
        .console.cli = cli,
        .temporary = temporary,
        .stimuli.type = &mcufarm__v1__stimulus__descriptor,
    };
    plan->request.stream_console = !cli_has(cli, OPTION_JSON);
    plan_until_pin(cli, plan);
    return plan_limits(cli, &plan->request) && plan_baud(cli, &plan->request) &&
           plan_readings(cli, &plan->request) && plan_giving(cli, plan) &&
           trace_plan(cli, &plan->trace, &plan->request, temporary) &&
           debugging_plan(cli, &plan->debugging, &plan->request) &&
           waveform_plan(cli, &plan->waveform, &plan->request);
}

static void free_plan(struct run_plan *plan)
{
    free(plan->input.data.data);
    free(plan->request.read_pins);
    free(plan->request.read_parts);
    free(plan->request.read_variables);
    free(plan->request.read_peripherals);
    debugging_free(&plan->debugging, &plan->request);
    free(plan->trace.filter);
    waveform_free(&plan->waveform);
    messages_free(&plan->stimuli);
}

static bool on_event(const Mcufarm__V1__Event *event, void *context)
{
    struct run_plan *plan = context;
    bool waveform_goes_on = waveform_on_event(&plan->waveform, event);
    return console_on_event(event, &plan->console) && waveform_goes_on;
}

/* Completes the trace, which could not be read later, and writes the waveform and the coverage. */
static bool finish_recordings(struct cli *cli, struct run_plan *plan,
                              Mcufarm__V1__RunResult *result)
{
    return waveform_finish(&plan->waveform, result) &&
           debugging_finish(cli, &plan->debugging, plan->request.session) &&
           (result->trace == NULL || !plan->temporary ||
            trace_fetch_rest(cli, plan->request.session, result->trace));
}

static bool perform_run(struct cli *cli, struct run_plan *plan, char *session)
{
    plan->request.session = session;
    struct console *console = &plan->console;
    Mcufarm__V1__Response *reply = plan->interactive
                                       ? interactive_run(console, &plan->request)
                                       : request_reply(cli, &plan->request.base, on_event, plan);
    if (reply == NULL) {
        return false;
    }
    bool as_text = !cli_has(cli, OPTION_JSON) && !console->failed;
    if (as_text) {
        console_end_line(console);
    }
    if (!finish_recordings(cli, plan, reply->run)) {
        mcufarm_message_free(reply);
        return false;
    }
    verdict_judge(cli, reply->run, &plan->request);
    if (as_text && reply->run->trace != NULL) {
        trace_print(stderr, reply->run->trace, 0, session);
    }
    if (as_text) {
        verdict_print(reply->run, &plan->request);
    }
    return reply_print(cli, reply, NULL);
}

/* The session would close with the connection, but the user's next command could get there first.
 */
static void discard_session(struct cli *cli, char *session)
{
    Mcufarm__V1__CloseSessionRequest request = MCUFARM__V1__CLOSE_SESSION_REQUEST__INIT;
    request.session = session;
    request_discard(cli, &request.base, session);
}

static bool create_and_run(struct cli *cli, struct run_plan *plan)
{
    interrupt_catch();
    Mcufarm__V1__Response *created = create_session(cli, TENURE_TEMPORARY);
    if (created == NULL) {
        return false;
    }
    bool ok = !interrupt_noted() && perform_run(cli, plan, created->create_session->id);
    discard_session(cli, created->create_session->id);
    mcufarm_message_free(created);
    return ok;
}

static bool run(struct cli *cli)
{
    if (!create_check(cli)) {
        return false;
    }
    struct run_plan plan;
    bool ok = plan_run(cli, &plan, true) && create_and_run(cli, &plan);
    free_plan(&plan);
    return ok;
}

const struct command command_run = {
    .name = "run",
    .usage = "IMAGE... --board BOARD",
    .summary = "Run firmware from power-on, and say how it went.",
    .details = "The session ends with the command. " IMAGES_HELP "\n" PARTS_HELP "\n" RUN_DETAILS,
    .example =
        "  mcufarm run app.elf --board stm32f4_discovery --for 2s\n"
        "  mcufarm run app.elf --board nrf52840_dk --part tmp102@0x49,temperature=30\n"
        "  mcufarm run app.elf --board stm32f4_discovery --set B1=press@1s --until-pin LD4\n"
        "  mcufarm run app.elf --board nrf52840_dk --until-value state=RUNNING --print config\n"
        "  echo help | mcufarm run app.elf --board nrf52840_dk --input - --json\n"
        "  mcufarm run app.elf --board nrf52840_dk --after-at main --input crash --into part:imu\n"
        "  mcufarm run firmware.hex --board microbit --input -\n",
    .options = OPTIONS(OPTIONS_CLIENT, OPTIONS_CREATE, OPTIONS_RUN),
    .max_operands = ANY_NUMBER,
    .private_broker = true,
    .run = run,
};

static bool session_run(struct cli *cli)
{
    struct run_plan plan;
    bool ok = plan_run(cli, &plan, false);
    if (ok) {
        interrupt_catch();
        ok = perform_run(cli, &plan, cli->operands[0]);
    }
    free_plan(&plan);
    return ok;
}

const struct command command_session_run = {
    .group = "session",
    .name = "run",
    .usage = "ID",
    .summary = "Run a session on from where it stands.",
    .details = RUN_DETAILS,
    .example = "  mcufarm session run $id --until '>>> '\n"
               "  printf 'x = 6 * 7\\r' | mcufarm session run $id --input - --for 100ms\n",
    .options = OPTIONS(OPTIONS_CLIENT, OPTIONS_RUN),
    .min_operands = 1,
    .max_operands = 1,
    .run = session_run,
};

const struct command command_session_step = {
    .group = "session",
    .name = "step",
    .usage = "ID [COUNT]",
    .summary = "Run a session on by instructions or source lines.",
    .details =
        "This is `session run --steps COUNT`. Interrupts are served in the course of a line. "
        "A line that does not end gets the verdict of any other run.\n",
    .example = "  mcufarm session step $id 100\n"
               "  mcufarm session step $id --by over --print state\n",
    .options = OPTIONS(OPTIONS_CLIENT, OPTIONS_STEP),
    .min_operands = 1,
    .max_operands = 2,
    .run = session_run,
};

static bool session_input(struct cli *cli)
{
    Mcufarm__V1__Input input = describe_input(cli);
    Mcufarm__V1__SendInputRequest request = MCUFARM__V1__SEND_INPUT_REQUEST__INIT;
    request.session = cli->operands[0];
    request.input = &input;
    bool ok = file_read(cli, "input", cli->operands[1], WIRE_INPUT_MAX_BYTES, &input.data) &&
              request_print(cli, &request.base, NULL);
    free(input.data.data);
    return ok;
}

const struct command command_session_input = {
    .group = "session",
    .name = "input",
    .usage = "ID FILE",
    .summary = "Queue bytes for a session's UART, even during a run.",
    .details = "A FILE of - is standard input. Unsent bytes stay queued, in snapshots too.\n",
    .example = "  echo status | mcufarm session input $id -\n",
    .options = OPTIONS(OPTIONS_CLIENT, OPTIONS_INPUT),
    .min_operands = 2,
    .max_operands = 2,
    .run = session_input,
};

static void print_cancel(const Mcufarm__V1__Response *reply)
{
    if (!reply->cancel->cancelled) {
        fputs("notice: the session was not running\n", stderr);
    }
}

static bool session_cancel(struct cli *cli)
{
    Mcufarm__V1__CancelRequest request = MCUFARM__V1__CANCEL_REQUEST__INIT;
    request.target_case = MCUFARM__V1__CANCEL_REQUEST__TARGET_SESSION;
    request.session = cli->operands[0];
    return request_print(cli, &request.base, print_cancel);
}

const struct command command_session_cancel = {
    .group = "session",
    .name = "cancel",
    .usage = "ID",
    .summary = "End a session's run in progress, whoever started it.",
    .options = OPTIONS(OPTIONS_CLIENT),
    .min_operands = 1,
    .max_operands = 1,
    .run = session_cancel,
};
