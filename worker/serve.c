#include "worker/serve.h"

#include "worker/attempts/batch.h"
#include "worker/fuzz/quanta.h"
#include "worker/thrift.h"
#include "worker/verbs/verbs.h"

struct commands {
    struct wire_reader reader;
    Mcufarm__Worker__Command *present; /* NULL once the broker has closed the socket */
    bool is_unserved;                  /* a handler has read it, and it is another's */
};

static void serve_forwarded(struct session *session, const Mcufarm__V1__Request *request)
{
    session->verb = request->verb_case;
    switch (request->verb_case) {
    case MCUFARM__V1__REQUEST__VERB_SEND_INPUT:
        stimulus_send_input(session, request->send_input);
        break;
    case MCUFARM__V1__REQUEST__VERB_STIMULATE:
        stimulus_stimulate(session, request->stimulate);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_REGISTERS:
        looking_read_registers(session, request->read_registers);
        break;
    case MCUFARM__V1__REQUEST__VERB_WRITE_REGISTERS:
        looking_write_registers(session, request->write_registers);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_MEMORY:
        looking_read_memory(session, request->read_memory);
        break;
    case MCUFARM__V1__REQUEST__VERB_WRITE_MEMORY:
        looking_write_memory(session, request->write_memory);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_PINS:
        probing_read_pins(session, request->read_pins);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_UART:
        probing_read_uart(session, request->read_uart);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_CONSOLE:
        probing_read_console(session, request->read_console);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_PARTS:
        probing_read_parts(session, request->read_parts);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_PART_MEMORY:
        looking_read_part_memory(session, request->read_part_memory);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_VARIABLES:
        variables_read(session, request->read_variables);
        break;
    case MCUFARM__V1__REQUEST__VERB_WRITE_VARIABLES:
        variables_write(session, request->write_variables);
        break;
    case MCUFARM__V1__REQUEST__VERB_LIST_VARIABLES:
        variables_list(session, request->list_variables);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_PERIPHERALS:
        peripherals_read(session, request->read_peripherals);
        break;
    case MCUFARM__V1__REQUEST__VERB_BACKTRACE:
        code_backtrace(session);
        break;
    case MCUFARM__V1__REQUEST__VERB_DISASSEMBLE:
        code_disassemble(session, request->disassemble);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_STACKS:
        measures_read_stacks(session);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_COVERAGE:
        measures_read_coverage(session, request->read_coverage);
        break;
    case MCUFARM__V1__REQUEST__VERB_READ_TRACE:
        tracing_read_trace(session, request->read_trace);
        break;
    default:
        link_fatal("it does not know verb %d", (int)request->verb_case);
    }
}

static void serve_command(struct session *session, const Mcufarm__Worker__Command *command)
{
    bool creates = command->kind_case == MCUFARM__WORKER__COMMAND__KIND_CREATE;
    if (creates != (session->machine == NULL)) {
        link_fatal("command %d came out of order", (int)command->kind_case);
    }
    switch (command->kind_case) {
    case MCUFARM__WORKER__COMMAND__KIND_CREATE:
        state_create(session, command->create);
        break;
    case MCUFARM__WORKER__COMMAND__KIND_REPORT:
        reply_done(session);
        break;
    case MCUFARM__WORKER__COMMAND__KIND_RESET:
        state_reset(session, command->reset);
        break;
    case MCUFARM__WORKER__COMMAND__KIND_REFLASH:
        state_reflash(session, command->reflash);
        break;
    case MCUFARM__WORKER__COMMAND__KIND_QUANTUM:
        running_quantum(session, command->quantum);
        break;
    case MCUFARM__WORKER__COMMAND__KIND_BATCH:
        batch_quantum(session, command->batch);
        break;
    case MCUFARM__WORKER__COMMAND__KIND_SEARCH:
        searching_serve(session, command->search);
        break;
    case MCUFARM__WORKER__COMMAND__KIND_TRY_INPUT:
        trying_serve(session, command->try_input);
        break;
    case MCUFARM__WORKER__COMMAND__KIND_FORWARD:
        serve_forwarded(session, command->forward);
        break;
    case MCUFARM__WORKER__COMMAND__KIND_MEASURE:
        state_measure(session);
        break;
    case MCUFARM__WORKER__COMMAND__KIND_SAVE:
        state_save(session);
        break;
    case MCUFARM__WORKER__COMMAND__KIND_RESTORE:
        state_restore(session, command->restore);
        break;
    default:
        link_fatal("it does not know command %d", (int)command->kind_case);
    }
}

/* Ends the present command, and reads the next. */
static void take_next(struct session *session)
{
    struct commands *commands = session->commands;
    if (commands->present != NULL) {
        wire_fds_close(&session->fds);
        pool_release(&session->pool);
        Mcufarm__Worker__Command__KindCase kind = commands->present->kind_case;
        wire_free(commands->present);
        thrift_after_command(session, kind, commands->reader.start != commands->reader.end);
    }
    ProtobufCMessage *command = NULL;
    enum wire_status status = wire_receive(&commands->reader, WORKER_LINK_FD,
                                           &mcufarm__worker__command__descriptor, &command);
    if (status != WIRE_OK && status != WIRE_CLOSED) {
        link_fatal("it could not read a command: %s", wire_status_text(status));
    }
    commands->present = status == WIRE_OK ? (Mcufarm__Worker__Command *)command : NULL;
    if (commands->present != NULL) {
        session->want_state_hash = commands->present->want_state_hash;
        session->whole_session = commands->present->whole_session;
    }
}

const Mcufarm__Worker__Command *serve_await_same(struct session *session)
{
    struct commands *commands = session->commands;
    Mcufarm__Worker__Command__KindCase kind = commands->present->kind_case;
    take_next(session);
    while (commands->present != NULL &&
           commands->present->kind_case == MCUFARM__WORKER__COMMAND__KIND_REPORT) {
        reply_done(session);
        take_next(session);
    }
    commands->is_unserved = commands->present == NULL || commands->present->kind_case != kind;
    return commands->is_unserved ? NULL : commands->present;
}

void serve_session(const struct code_memory *code)
{
    struct commands commands = {0};
    struct session session = {.code = code, .commands = &commands};
    commands.reader = (struct wire_reader){
        .frame_max_bytes = WORKER_COMMAND_MAX_BYTES,
        .spare_bytes = WORKER_COMMAND_SPARE_BYTES,
        .fds = &session.fds,
    };
    take_next(&session);
    while (commands.present != NULL) {
        commands.is_unserved = false;
        serve_command(&session, commands.present);
        if (!commands.is_unserved) {
            take_next(&session);
        }
    }
}
