/* The command `afl`: firmware as a target of AFL++. */
#include "broker/cli/commands.h"
#include "broker/cli/create.h"
#include "broker/cli/debugging.h"
#include "broker/cli/feed.h"
#include "broker/cli/files.h"
#include "broker/cli/fuzz/fork_server.h"
#include "broker/cli/fuzz/target.h"
#include "broker/cli/report.h"
#include "broker/cli/values.h"
#include "proto/wire/corpus_file.h"
#include "proto/wire/errors.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

struct afl {
    struct target target;
    struct fork_server server;
    const char *path; /* of the input */
    uint8_t input[CORPUS_INPUT_MAX_BYTES];
};

/* Takes the input's file off the operands. */
static const char *take_path(struct cli *cli)
{
    if (cli_has(cli, OPTION_INPUT)) {
        return cli_option(cli, OPTION_INPUT);
    }
    unsigned fewest_images = cli_has(cli, OPTION_FROM) ? 0 : 1;
    return cli->operand_count > fewest_images ? cli->operands[--cli->operand_count] : "-";
}

/* AFL++ knows no limit of ours, so an input that is too long is cut short. */
static bool read_input(struct afl *afl, ProtobufCBinaryData *input)
{
    bool is_standard = file_is_standard_input(afl->path);
    int fd = is_standard ? STDIN_FILENO : open(afl->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    size_t room =
        afl->target.max_input_bytes != 0 ? afl->target.max_input_bytes : sizeof(afl->input);
    *input = (ProtobufCBinaryData){.data = afl->input};
    ssize_t size = fd < 0 ? -1 : 1;
    while (size > 0 && input->len < room) {
        size = read(fd, input->data + input->len, room - input->len);
        input->len += size > 0 ? (size_t)size : 0;
    }
    int cause = errno;
    if (fd >= 0 && !is_standard) {
        close(fd);
    }
    return size >= 0 || report_error(afl->target.cli, WIRE_ERROR_INVALID_ARGUMENT,
                                     "%s: cannot read the input: %s", afl->path, strerror(cause));
}

static void fill_map(uint8_t *map, const Mcufarm__V1__TryInputReply *reply)
{
    map[0] = 1; /* or an input that takes no edge would pass for a lack of instrumentation */
    for (size_t i = 0; i < reply->n_edges && i < reply->edge_counts.len; i++) {
        map[reply->edges[i] % WIRE_EDGE_MAP_SIZE] = reply->edge_counts.data[i];
    }
}

static Mcufarm__V1__Response *execute(struct afl *afl)
{
    ProtobufCBinaryData input;
    Mcufarm__V1__Response *reply = read_input(afl, &input) ? target_try(&afl->target, input) : NULL;
    if (reply != NULL && afl->server.map != NULL) {
        fill_map(afl->server.map, reply->try_input);
    }
    return reply;
}

/* How a native program would have ended: 0 if well, and SIGKILL if not by itself. */
static int signal_for(const Mcufarm__V1__FuzzFailure *failure)
{
    if (failure == NULL) {
        return 0;
    }
    if (target_is_hang(failure)) {
        return SIGKILL;
    }
    return strcmp(failure->kind, "fault") == 0 ? SIGSEGV : SIGABRT;
}

static bool serve(struct afl *afl)
{
    /* The first try boots the firmware, which is not to count against an input's time. */
    Mcufarm__V1__Response *reply = target_try(&afl->target, (ProtobufCBinaryData){.len = 0});
    bool ok = reply != NULL;
    mcufarm_message_free(reply);
    bool is_heard = ok && fork_server_greet();
    while (is_heard && fork_server_await_input(&afl->server)) {
        reply = execute(afl);
        if (reply == NULL) {
            return false;
        }
        int signal_number = signal_for(reply->try_input->failure);
        mcufarm_message_free(reply);
        is_heard = signal_number == SIGKILL ? fork_server_tell_hang(&afl->server)
                                            : fork_server_tell_end(signal_number);
    }
    return ok;
}

static void print_try(const Mcufarm__V1__Response *reply)
{
    const Mcufarm__V1__TryInputReply *outcome = reply->try_input;
    if (outcome->failure != NULL) {
        target_print_verdict(stderr, outcome->failure);
        printf("%s: %s\n", outcome->failure->kind, outcome->failure->message);
    } else {
        printf("no failure in %s, with %zu edges taken\n", duration_text(outcome->time_ns).text,
               outcome->n_edges);
    }
}

static bool execute_once(struct afl *afl, int *signal_number)
{
    Mcufarm__V1__Response *reply = execute(afl);
    if (reply != NULL && reply->try_input->failure != NULL) {
        afl->target.cli->status = STATUS_FIRMWARE_FAILED;
        *signal_number = afl->server.map != NULL ? signal_for(reply->try_input->failure) : 0;
    }
    return reply_print(afl->target.cli, reply, print_try);
}

/* For the tools of AFL++ that run a single input without the fork server. */
static void end_as_target(int signal_number)
{
    fflush(stdout);
    if (signal_number == SIGKILL) {
        pause(); /* until the tool's time is out */
    }
    prctl(PR_SET_DUMPABLE, 0);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static bool afl(struct cli *cli)
{
    struct afl afl = {.path = take_path(cli)};
    if (!fork_server_attach(&afl.server)) {
        return report_error(cli, WIRE_ERROR_INVALID_ARGUMENT,
                            "cannot use the map of AFL++: %s; AFL_MAP_SIZE must be %d at least",
                            strerror(errno), WIRE_EDGE_MAP_SIZE);
    }
    cli->standard_input_taken = file_is_standard_input(afl.path);
    int signal_number = 0;
    bool ok = target_plan(cli, &afl.target) && target_open(&afl.target) &&
              target_run_to_start(&afl.target) &&
              (afl.server.has_pipes ? serve(&afl) : execute_once(&afl, &signal_number));
    target_free(&afl.target);
    fork_server_detach(&afl.server);
    if (signal_number != 0) {
        end_as_target(signal_number);
    }
    return ok;
}

const struct command command_afl = {
    .name = "afl",
    .usage = "IMAGE... --board BOARD [FILE]",
    .summary = "Be the target of AFL++, or try one input as it would.",
    .details = "The input is FILE, which is the last of several operands, or --input, or else "
               "standard input. To AFL++ a fault is SIGSEGV, a hang is a time-out, and any other "
               "failure is SIGABRT. On its own, it exits with 1 if the input fails.\n"
               "\n" PLACE_HELP IMAGES_HELP "\n" FEED_HELP "\n" PARTS_HELP,
    .example = "  afl-fuzz -i examples -o found -- mcufarm afl app.elf --board nrf52840_dk @@\n"
               "  echo help | mcufarm afl app.elf --board nrf52840_dk\n",
    .options = OPTIONS(OPTIONS_CLIENT, OPTIONS_TARGET, OPTION_INPUT),
    .max_operands = ANY_NUMBER,
    .private_broker = true,
    .run = afl,
};
