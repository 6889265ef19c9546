/* The command `fuzz`. */
#include "broker/cli/commands.h"
#include "broker/cli/create.h"
#include "broker/cli/debugging.h"
#include "broker/cli/feed.h"
#include "broker/cli/files.h"
#include "broker/cli/fuzz/display.h"
#include "broker/cli/interrupt.h"
#include "broker/cli/report.h"
#include "broker/cli/values.h"
#include "proto/wire/errors.h"
#include "proto/wire/utf8.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#define UNTIL_INTERRUPTED_MS UINT64_MAX

enum {
    WORDS_FILE_MAX_BYTES = 256 * 1024
};

struct fuzzing {
    struct cli *cli;
    Mcufarm__V1__FuzzRequest request;
    struct target target;
    struct folder folder;
    struct seeds seeds;
    struct display display;
    char *words_text; /* of --words */
};

static bool plan_time(struct cli *cli, Mcufarm__V1__FuzzRequest *request)
{
    const char *text = cli_option(cli, OPTION_TIME);
    if (text == NULL) {
        request->time_ms = request->max_executions == 0 ? UNTIL_INTERRUPTED_MS : 0;
        return true;
    }
    uint64_t ns = 0;
    bool ok = duration_read(cli, "--time", text, &ns);
    request->time_ms = ns / NS_PER_MS;
    return ok && (request->time_ms > 0 || report_usage(cli, "--time needs 1ms at least"));
}

/* A fixed default would have a search that is resumed repeat the last one. */
static bool plan_search_seed(struct cli *cli, uint64_t *seed)
{
    if (getrandom(seed, sizeof(*seed), GRND_NONBLOCK) != sizeof(*seed)) {
        *seed = 0;
    }
    return number_option(cli, OPTION_SEED, 0, UINT64_MAX, seed) &&
           number_option(cli, OPTION_SEARCH_SEED, 0, UINT64_MAX, seed);
}

static bool read_words_file(struct fuzzing *fuzzing, const char *path)
{
    ProtobufCBinaryData file;
    bool ok = file_read(fuzzing->cli, "list of words", path, WORDS_FILE_MAX_BYTES, &file);
    fuzzing->words_text = ok ? strndup((const char *)file.data, file.len) : NULL;
    free(file.data);
    if (fuzzing->words_text == NULL) {
        return ok && report_no_memory(fuzzing->cli);
    }
    return (strlen(fuzzing->words_text) == file.len && utf8_is_valid(fuzzing->words_text)) ||
           report_error(fuzzing->cli, WIRE_ERROR_INVALID_ARGUMENT,
                        "%s: the words are not UTF-8 text; give other bytes with --inputs", path);
}

static bool plan_words(struct fuzzing *fuzzing)
{
    struct cli *cli = fuzzing->cli;
    Mcufarm__V1__FuzzRequest *request = &fuzzing->request;
    if (cli_has(cli, OPTION_WORDS) && !read_words_file(fuzzing, cli_option(cli, OPTION_WORDS))) {
        return false;
    }
    char *rest = fuzzing->words_text;
    request->words = calloc(cli->use_count + (rest != NULL ? strlen(rest) : 0), sizeof(char *));
    if (request->words == NULL) {
        return report_no_memory(cli);
    }
    for (const struct option_use *use = cli->uses; use->value != NULL; use++) {
        if (use->option == OPTION_WORD) {
            request->words[request->n_words++] = use->value;
        }
    }
    while (rest != NULL) {
        char *line = strsep(&rest, "\r\n");
        if (line[0] != '\0') {
            request->words[request->n_words++] = line;
        }
    }
    return true;
}

static bool read_examples(struct cli *cli, struct seeds *seeds)
{
    for (const struct option_use *use = cli->uses; use->value != NULL; use++) {
        if (use->option == OPTION_INPUTS && !seeds_visit(cli, use->value, "", seeds_take, seeds)) {
            return false;
        }
    }
    return true;
}

static bool plan_search(struct fuzzing *fuzzing)
{
    struct cli *cli = fuzzing->cli;
    Mcufarm__V1__FuzzRequest *request = &fuzzing->request;
    request->start = &fuzzing->target.start;
    request->target = &fuzzing->target.message;
    request->max_input_bytes = (uint32_t)fuzzing->target.max_input_bytes;
    request->stop_on_failure = cli_has(cli, OPTION_STOP_ON_FAILURE);
    uint64_t workers = 0;
    bool ok = number_option(cli, OPTION_WORKERS, 1, UINT32_MAX, &workers);
    request->max_workers = (uint32_t)workers;
    return ok && number_option(cli, OPTION_EXECUTIONS, 1, UINT64_MAX, &request->max_executions) &&
           plan_time(cli, request) && plan_search_seed(cli, &request->search_seed) &&
           plan_words(fuzzing) && read_examples(cli, &fuzzing->seeds) &&
           (cli_has(cli, OPTION_OUT) ||
            report_usage(cli, "--out is missing; name a folder for what is found"));
}

/* One that cannot be written does not keep the others from it. */
static bool file_failures(struct fuzzing *fuzzing, Mcufarm__V1__FuzzFailure *const *failures,
                          size_t count)
{
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        if (folder_find_failure(&fuzzing->folder, failures[i]->id) == NULL &&
            !cli_has(fuzzing->cli, OPTION_JSON)) {
            display_find(&fuzzing->display, failures[i]);
        }
        ok = folder_file_failure(&fuzzing->folder, failures[i]) != NULL && ok;
    }
    return ok;
}

static bool on_event(const Mcufarm__V1__Event *event, void *context)
{
    struct fuzzing *fuzzing = context;
    if (event->kind_case != MCUFARM__V1__EVENT__KIND_FUZZ || fuzzing->cli->status != STATUS_OK) {
        return true;
    }
    const Mcufarm__V1__FuzzProgress *progress = event->fuzz;
    bool ok = file_failures(fuzzing, progress->failures, progress->n_failures);
    for (size_t i = 0; ok && i < progress->n_inputs; i++) {
        ok = folder_add_to_corpus(&fuzzing->folder, progress->inputs[i]);
    }
    if (ok && progress->counts != NULL && !cli_has(fuzzing->cli, OPTION_JSON)) {
        display_progress(&fuzzing->display, progress->counts);
    }
    return ok;
}

static bool conclude(struct fuzzing *fuzzing, const Mcufarm__V1__FuzzReply *reply)
{
    struct cli *cli = fuzzing->cli;
    char coverage_path[PATH_MAX] = "";
    if (cli->status != STATUS_OK || !file_failures(fuzzing, reply->failures, reply->n_failures) ||
        (reply->coverage != NULL &&
         !folder_write_coverage(&fuzzing->folder, reply->coverage->lcov, coverage_path))) {
        return false;
    }
    if (fuzzing->folder.failures != NULL) {
        cli->status = STATUS_FIRMWARE_FAILED;
    } else if (strcmp(reply->ended_by, "quota") == 0) {
        cli->status = STATUS_REFUSED;
    } else if (strcmp(reply->ended_by, "cancelled") == 0 && !interrupt_noted()) {
        cli->status = STATUS_FARM_FAILED; /* the server stopped */
    }
    if (fuzzing->request.time_ms == UNTIL_INTERRUPTED_MS) {
        interrupt_accept();
    }
    if (cli_has(cli, OPTION_JSON)) {
        return report_json(cli, &reply->base);
    }
    display_end(&fuzzing->folder, reply, coverage_path);
    return true;
}

static bool search(struct fuzzing *fuzzing)
{
    struct cli *cli = fuzzing->cli;
    target_close_session(&fuzzing->target);
    fuzzing->request.corpus = seeds_upload(cli, &fuzzing->seeds);
    if (fuzzing->request.corpus == NULL) {
        return false;
    }
    Mcufarm__V1__Response *response =
        request_exchange(cli, &fuzzing->request.base, on_event, fuzzing);
    display_clear(&fuzzing->display);
    Mcufarm__V1__Response *reply = reply_check(cli, NULL, response);
    bool ok = reply != NULL && conclude(fuzzing, reply->fuzz);
    mcufarm_message_free(reply);
    free(fuzzing->request.corpus);
    return ok;
}

static bool search_in_folder(struct fuzzing *fuzzing)
{
    struct folder *folder = &fuzzing->folder;
    bool ok = folder_open(&fuzzing->target, folder) &&
              folder_try_old_failures(folder, &fuzzing->seeds) &&
              folder_read_corpus(folder, &fuzzing->seeds) && search(fuzzing);
    folder_close(folder);
    return ok;
}

static bool fuzz(struct cli *cli)
{
    struct fuzzing fuzzing = {.cli = cli, .request = MCUFARM__V1__FUZZ_REQUEST__INIT};
    bool ok = target_plan(cli, &fuzzing.target) && plan_search(&fuzzing);
    if (ok) {
        interrupt_catch();
        ok = target_open(&fuzzing.target) && search_in_folder(&fuzzing);
    }
    target_free(&fuzzing.target);
    seeds_free(&fuzzing.seeds);
    free(fuzzing.request.words);
    free(fuzzing.words_text);
    return ok;
}

const struct command command_fuzz = {
    .name = "fuzz",
    .usage = "IMAGE... --board BOARD --out DIR",
    .summary = "Search for inputs that make firmware fail.",
    .details =
        "It needs no harness: inputs go to the console's UART, or where --into says. Without "
        "--time or --executions it goes on until Ctrl-C. The exit status is 1 if it finds a "
        "failure.\n"
        "\n"
        "Each cause of failure gets a file in DIR/crashes or DIR/hangs, which `run --input` "
        "replays, and beside it a text with the verdict and that command. DIR/corpus grows as the "
        "search goes on, and the same command resumes from it. DIR/coverage.info is for lcov.\n"
        "\n" PLACE_HELP IMAGES_HELP "\n" FEED_HELP "\n" PARTS_HELP,
    .example = "  mcufarm fuzz app.elf --board nrf52840_dk --time 1min --out found\n"
               "  mcufarm fuzz app.elf --board microbit --after '> ' --fail-at abort --out found\n",
    .options = OPTIONS(OPTIONS_CLIENT, OPTIONS_TARGET, OPTION_OUT, OPTION_TIME, OPTION_EXECUTIONS,
                       OPTION_STOP_ON_FAILURE, OPTION_WORKERS, OPTION_INPUTS, OPTION_WORD,
                       OPTION_WORDS, OPTION_SEARCH_SEED),
    .max_operands = ANY_NUMBER,
    .private_broker = true,
    .run = fuzz,
};
