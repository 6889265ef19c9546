/* The checks of a scenario that need the farm. */
#include "broker/cli/scenario/preparing.h"

#include "broker/cli/interrupt.h"
#include "broker/cli/parts.h"
#include "broker/cli/report.h"
#include "broker/cli/scenario/playing.h"
#include "broker/cli/scenario/reading.h"
#include "proto/wire/errors.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reports the document's error, unless the connection is to blame. */
static bool report_mistake(struct cli *cli, const struct scenario *scenario, const char *code)
{
    return mcufarm_fd(cli->farm) < 0 ? report_farm_error(cli)
                                     : report_error(cli, code, "%s", scenario->document.error);
}

/* ---- Parts, which become what --part takes */

static bool parse_part(struct cli *cli, struct scenario *scenario, const struct node *place,
                       const char *text, struct messages *parts)
{
    struct borrowed_parser parser;
    struct option_use uses[] = {{OPTION_PART, (char *)text}, {OPTIONS_END, NULL}};
    scalars_borrow(&parser, cli->farm)->uses = uses;
    return reading_give_back(&parser, parts_parse(&parser.cli, parts), scenario, place);
}

/* Each setting is tried alone, so that a mistake has its own line. */
static bool add_setting(struct cli *cli, struct scenario *scenario, const char *type,
                        struct node_item item, FILE *whole)
{
    const char *value = "";
    bool flag;
    if (!reading_text(scenario, item.value, item.key->text, &value)) {
        return false;
    }
    if (strchr(value, ',') != NULL) {
        return MISTAKE(scenario, item.value, "%s cannot have a comma in it", item.key->text);
    }
    if (reading_is_key(item.key->text, "no-pull-ups") && node_to_flag(item.value, &flag)) {
        value = flag ? "true" : "false";
    }
    fprintf(whole, ",%s=%s", item.key->text, value);
    char *text = memory_format("%s,%s=%s", type, item.key->text, value);
    struct messages trial = {.type = scenario->parts.type};
    bool ok = parse_part(cli, scenario, item.key, text, &trial);
    messages_free(&trial);
    free(text);
    return ok;
}

/* As in a PartSpec, settings may be grouped under `pins`, `options` and `values`. */
static bool add_settings(struct cli *cli, struct scenario *scenario, const char *type,
                         const struct node *map, FILE *whole)
{
    bool ok = true;
    for (size_t i = 0; ok && i < map->count; i++) {
        struct node_item item = map->items[i];
        bool is_group = item.value->kind == NODE_MAP &&
                        reading_is_among(item.key->text, KEYS("pins", "options", "values"));
        for (size_t j = 0; ok && is_group && j < item.value->count; j++) {
            ok = add_setting(cli, scenario, type, item.value->items[j], whole);
        }
        if (!is_group && strcmp(item.key->text, "type") != 0) {
            ok = add_setting(cli, scenario, type, item, whole);
        }
    }
    return ok;
}

static bool add_part(struct cli *cli, struct scenario *scenario, const struct node *node)
{
    const char *type = NULL;
    if (node->kind != NODE_MAP) {
        return reading_text(scenario, node, "a part", &type) &&
               parse_part(cli, scenario, node, type, &scenario->parts);
    }
    if (!reading_text(scenario, reading_find(node, "type"), "type", &type)) {
        return false;
    }
    if (type == NULL) {
        return MISTAKE(scenario, node, "a part needs a 'type'; 'mcufarm parts' lists them");
    }
    struct memory_text whole;
    fputs(type, memory_text_begin(&whole));
    bool ok = add_settings(cli, scenario, type, node, whole.stream);
    char *text = memory_text_end(&whole);
    ok = ok && parse_part(cli, scenario, node, text, &scenario->parts);
    free(text);
    return ok;
}

/* The files that parts name are found from the scenario's folder. `owners` gets each one's node. */
static bool add_parts(struct cli *cli, struct scenario *scenario, const struct node ***owners)
{
    const struct node *list = scenario->parts_node;
    if (list == NULL) {
        return true;
    }
    char *path = scenario_keep(scenario, memory_format("%s", scenario->document.path));
    int home = open(".", O_PATH | O_CLOEXEC);
    bool ok = (home >= 0 && chdir(dirname(path)) == 0) ||
              MISTAKE(scenario, list, "cannot enter its folder: %s", strerror(errno));
    for (size_t i = 0; ok && i < list->count; i++) {
        size_t first = scenario->parts.count;
        ok = add_part(cli, scenario, list->items[i].value);
        *owners = memory_need(reallocarray(*owners, scenario->parts.count + 1, sizeof(void *)));
        while (first < scenario->parts.count) {
            (*owners)[first++] = list->items[i].value;
        }
    }
    if (home >= 0) {
        ok = (fchdir(home) == 0 ||
              MISTAKE(scenario, list, "cannot leave its folder: %s", strerror(errno))) &&
             ok;
        close(home);
    }
    return ok;
}

/* ---- The session */

static bool upload_images(struct cli *cli, struct scenario *scenario)
{
    if (scenario->images_node == NULL) {
        return images_prepare(cli, &scenario->images);
    }
    struct borrowed_parser parser;
    bool ok = images_prepare(scalars_borrow(&parser, cli->farm), &scenario->images);
    unsigned failed = 0;
    while (failed + 1 < scenario->images.count && scenario->images.names[failed] != NULL) {
        failed++;
    }
    return reading_give_back(&parser, ok, scenario, scenario->images_node->items[failed].value) ||
           report_mistake(cli, scenario, WIRE_ERROR_BAD_IMAGE);
}

/* Whether a session can be made with just the first parts. */
static bool can_create(const struct bench *failed, size_t part_count)
{
    struct scenario fewer = *failed->scenario;
    fewer.parts.count = part_count;
    struct bench bench = {.job = failed->job, .scenario = &fewer};
    bool ok = bench_create(&bench);
    bench_discard(&bench);
    return ok;
}

/* The node that is to blame for a refusal to make the session, or NULL if the file is not. */
static const struct node *find_culprit(const struct bench *bench, const struct node **owners,
                                       const Mcufarm__V1__Error *error)
{
    const struct scenario *scenario = bench->scenario;
    if (strcmp(error->code, WIRE_ERROR_LIMIT) == 0 ||
        report_status_of(error->code) != STATUS_REFUSED) {
        return NULL;
    }
    for (size_t count = scenario->parts.count; owners != NULL && count > 0; count--) {
        if (can_create(bench, count - 1)) {
            return owners[count - 1];
        }
    }
    if (strcmp(error->code, WIRE_ERROR_BAD_IMAGE) == 0) {
        return scenario->images_node;
    }
    return strcmp(error->code, WIRE_ERROR_NOT_FOUND) == 0 ? scenario->board_node : NULL;
}

static bool create(struct cli *cli, struct scenario *scenario, struct bench *bench,
                   const struct node **owners)
{
    Mcufarm__V1__CreateSessionRequest request = bench_creation(scenario);
    Mcufarm__V1__Response *response = request_exchange(cli, &request.base, NULL, NULL);
    bool ok = response != NULL && response->body_case != MCUFARM__V1__RESPONSE__BODY_ERROR;
    if (ok) {
        const Mcufarm__V1__Session *session = response->create_session;
        snprintf(bench->session.text, sizeof(bench->session.text), "%s", session->id);
        for (size_t i = 0; i < session->n_notices; i++) {
            fprintf(stderr, "notice: %s: %s\n", scenario->document.path, session->notices[i]);
        }
    } else if (response != NULL) {
        const struct node *culprit = find_culprit(bench, owners, response->error);
        char *place = culprit != NULL
                          ? memory_format("%s:%zu", scenario->document.path, culprit->line)
                          : memory_format("%s", scenario->document.path);
        report_server_error(cli, place, response->error);
        free(place);
    }
    mcufarm_message_free(response);
    return ok;
}

static bool rehearse(struct cli *cli, struct bench *bench)
{
    const struct scenario *scenario = bench->scenario;
    bool ok = playing_rehearse(bench, &scenario->boot);
    for (size_t i = 0; ok && i < scenario->case_count; i++) {
        ok = playing_rehearse(bench, &scenario->cases[i].steps);
    }
    const struct outcome *outcome = &bench->outcome;
    if (ok || interrupt_noted()) {
        return ok;
    }
    const char *refusal = outcome->hit_limit ? WIRE_ERROR_LIMIT : WIRE_ERROR_INVALID_ARGUMENT;
    return report_error(cli, outcome->status == STATUS_FARM_FAILED ? WIRE_ERROR_INTERNAL : refusal,
                        "%s:%zu: %s", scenario->document.path, outcome->step->line,
                        outcome->problem);
}

bool preparing_check(struct cli *cli, struct job *job, struct scenario *scenario)
{
    const struct node **owners = NULL;
    struct bench bench = {.job = job, .scenario = scenario};
    bool ok = upload_images(cli, scenario) &&
              (add_parts(cli, scenario, &owners) ||
               report_mistake(cli, scenario, WIRE_ERROR_INVALID_ARGUMENT)) &&
              create(cli, scenario, &bench, owners) && rehearse(cli, &bench);
    bench_discard(&bench);
    free(owners);
    return ok;
}
