/* No client can tell that a session was paused. Each script goes to two sessions, of which one is
 * paused before every request, and all their answers must be equal. */
#include "proto/mcufarm.pb-c.h"
#include "tests/system/server/farm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct line {
    const char *verb;     /* NULL ends a script */
    const char *members;  /* of the request, besides the session */
    const char *expected; /* in the answer, so that the line is known to test something */
};

struct script {
    const char *image;
    const char *parts;
    const struct line *lines;
};

#define SCRIPT(...) ((const struct line[]){__VA_ARGS__, {NULL, NULL, NULL}})

static struct script debugging = {
    FIRMWARE("kettle_O2"), "",
    SCRIPT({"read_trace", "", "has no trace"}, {"send_input", "'input': {'text': 'w'}", ""},
           {"run", "'breakpoints': [{'place': 'walk'}], 'gather_coverage': true", "reached walk"},
           {"run", "'breakpoints': [{'place': 'walk'}, {'place': 'set_heater'}]", "reached set_h"},
           {"backtrace", "", "walk"}, {"run", "'step': {'by': 'out'}", "stepped"},
           {"run", "'step': {'by': 'over'}, 'gather_coverage': true", "stepped"},
           {"run", "'step': {'by': 'over'}, 'trace': {'max_events': 9}", "stepped"},
           {"run", "'step': {'by': 'over'}", "stepped"},
           {"run", "'step': {'by': 'line'}", "stepped"},
           {"run", "'max_instructions': 300, 'trace': {'max_events': 5}", "SysTick"},
           {"read_trace", "'offset': 1", "SysTick"}, {"read_stacks", "", "main"},
           {"read_coverage", "'clear': true", "FNDA:1,main"}, {"read_coverage", "", "FNDA:0,main"},
           {"read_registers", "", "xpsr"},
           {"write_variables", "'variables': [{'name': 'celsius', 'value': '70'}]", ""},
           {"read_variables", "'names': ['celsius', 'settings']", "70"},
           {"list_variables", "", "serial_number"},
           {"read_memory", "'address': '0x20000000', 'size_bytes': 64", "data"},
           {"disassemble", "", "instructions"},
           {"try_input", "'data': 'dw==', 'target': {'hang_ns': 2000000}", "edges"},
           {"run", "'duration_ns': 500000000, 'read_stacks': true", "PLLRDY"})};

#define SPI_PART(mode, cs)                                                                   \
    "{'type': 'register-file', 'name': 'm" #mode "', 'options': {'spi_mode': '" #mode "'}, " \
    "'contents': 'ww8=', 'pins': {'sck': 'PB13', 'mosi': 'PB15', 'miso': 'PB14', 'cs': '" cs "'}}"

static struct script buses = {
    FIRMWARE("tracing_f407"),
    "{'type': 'tmp102'}, " SPI_PART(0, "PE8") ", " SPI_PART(1, "PE9") ", " SPI_PART(
        2, "PE10") ", " SPI_PART(3, "PE11"),
    SCRIPT({"send_input", "'input': {'text': 'hi', 'uart': 'USART2'}", ""},
           {"run", "'duration_ns': 600000, 'trace': {}", "time-limit"},
           {"read_uart", "'uart': 'USART2'", "got"}, {"read_trace", "'count': 1000", "DMA1"},
           {"run", "'input': {'text': 'ac', 'uart': 'USART3'}, 'trace': {}", "got ac"},
           {"read_trace", "'count': 1000", "write 0x48 ACK"},
           {"read_uart", "'uart': 'USART2', 'offset': 4", "hi"}, {"read_uart", "", "got ac"},
           {"read_console", "'offset': 2", "got ac"}, {"read_pins", "", "frequency_hz"},
           {"read_parts", "", "tmp102"},
           {"read_part_memory", "'part': 'm0', 'size_bytes': 2", "ww8="},
           {"read_peripherals", "'names': ['USART2', 'TIM4']", "BRR"},
           {"reset", "'power_cycle': true", ""}, {"read_trace", "'offset': 100", "SPI2"},
           {"run", "'duration_ns': 100000, 'waveform': {'pins': ['PD12']}", "time-limit"})};

/* A storm is reported once it has lasted 5 ms. */
static struct script storm = {FIRMWARE("mistakes_stm32_timer_FLAG_NOT_CLEARED_O2"), "",
                              SCRIPT({"run", "'until_at': 'IRQ28_Handler'", "matched"},
                                     {"run", "'duration_ns': 3000000", "time-limit"},
                                     {"run", "'duration_ns': 3000000", "interrupt-storm"})};

/* The third switch of a pin that is no output is reported. */
static struct script vain_switches = {
    FIRMWARE("mistakes_stm32_gpio_ONE_BIT_A_PIN_O2"), "",
    SCRIPT({"run", "'watchpoints': [{'name': 'GPIOE.ODR'}]", "breakpoint"},
           {"run", "'watchpoints': [{'name': 'GPIOE.ODR'}]", "breakpoint"},
           {"run", "'watchpoints': [{'name': 'GPIOE.ODR'}]", "PE8 is switched"})};

/* The finding comes with the first frame, and is blamed on the write to BRR. */
static struct script blame = {
    FIRMWARE("mistakes_stm32_uart_RATE_IN_BRR_O2"), "",
    SCRIPT({"run", "'watchpoints': [{'name': 'USART2.DR'}], 'baud': 115200", "breakpoint"},
           {"run", "'duration_ns': 100000000, 'baud': 115200", "baud-mismatch"})};

static struct script unseen_stack = {
    FIRMWARE("pausing_coroutine"), "",
    SCRIPT({"run", "'max_instructions': 5000, 'breakpoints': [{'address': 2}]", "stepped"},
           {"run", "'max_instructions': 10, 'breakpoints': [{'address': 2}]", "stepped"},
           {"read_stacks", "", "\"current\":true"})};

static const char *create(struct farm *farm, const char *image, const char *parts)
{
    return text_at(ask(farm->peer, "create_session",
                       "{'board': 'stm32f4_discovery', 'images': ['%s'], 'parts': [%s]}", image,
                       parts),
                   "id");
}

/* As text, without what tells any two sessions, or any two runs, apart. The caller frees it. */
static char *answer(struct farm *farm, const char *session, const struct line *line)
{
    static const char *const own_keys[] = {"id", "session", "created_unix_ms", "wall_time_ns"};
    const char *comma = line->members[0] != '\0' ? ", " : "";
    json_t *response =
        peer_await(farm->peer, peer_send(farm->peer, line->verb, "{'session': '%s'%s%s}", session,
                                         comma, line->members));
    json_t *body = json_object_get(response, line->verb);
    body = body != NULL ? body : json_object_get(response, "error");
    for (size_t i = 0; i < COUNT_OF(own_keys); i++) {
        json_object_del(body, own_keys[i]);
    }
    return json_dumps(body, JSON_COMPACT);
}

static void play(struct farm *farm, const struct script *script)
{
    const char *image = farm_upload(farm, script->image);
    const char *awake = create(farm, image, script->parts);
    const char *paused = create(farm, image, script->parts);
    for (const struct line *line = script->lines; line->verb != NULL; line++) {
        assert_text_at(ask(farm->peer, "pause", "{'session': '%s'}", paused), "state", "paused");
        char *expected = answer(farm, awake, line);
        char *found = answer(farm, paused, line);
        bool was_refused = strncmp(expected, "{\"code\"", strlen("{\"code\"")) == 0;
        if (strstr(expected, line->expected) == NULL ||
            (was_refused && line->expected[0] == '\0') || strcmp(found, expected) != 0) {
            test_fail("%s {%s} should give '%s'\nawake:  %s\npaused: %s", line->verb, line->members,
                      line->expected, expected, found);
        }
        free(expected);
        free(found);
    }
}

static void steps_and_looks(void **state)
{
    play(*state, &debugging);
}

static void logs_and_traces(void **state)
{
    play(*state, &buses);
}

static void findings_that_span_runs(void **state)
{
    play(*state, &storm);
    play(*state, &vain_switches);
    play(*state, &blame);
}

static void a_stack_that_went_unseen(void **state)
{
    play(*state, &unseen_stack);
}

static bool has_verb(const struct script *script, const char *verb)
{
    const struct line *line = script->lines;
    while (line->verb != NULL && strcmp(line->verb, verb) != 0) {
        line++;
    }
    return line->verb != NULL;
}

/* A new verb that names a session goes in a script, or here if it reads nothing of the machine. */
static void every_verb_that_reads_is_in_a_script(void **state)
{
    (void)state;
    static const char others[] = " get_session close_session reflash cancel stimulate "
                                 "write_registers write_memory snapshot list_snapshots restore "
                                 "fork pause resume extend create_token follow_console ";
    const ProtobufCMessageDescriptor *request = &mcufarm__v1__request__descriptor;
    for (unsigned i = 0; i < request->n_fields; i++) {
        const ProtobufCFieldDescriptor *verb = &request->fields[i];
        char word[64];
        snprintf(word, sizeof(word), " %s ", verb->name);
        if (verb->type == PROTOBUF_C_TYPE_MESSAGE &&
            protobuf_c_message_descriptor_get_field_by_name(verb->descriptor, "session") != NULL &&
            strstr(others, word) == NULL && !has_verb(&debugging, verb->name) &&
            !has_verb(&buses, verb->name)) {
            test_fail("no script has the verb %s", verb->name);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_and_looks),
        cmocka_unit_test(logs_and_traces),
        cmocka_unit_test(findings_that_span_runs),
        cmocka_unit_test(a_stack_that_went_unseen),
        cmocka_unit_test(every_verb_that_reads_is_in_a_script),
    };
    return cmocka_run_group_tests(tests, farm_setup, farm_teardown);
}
