/* Each form is read into the JSON of a Feed; the readers return NULL once they have reported an
 * error. */
#include "broker/cli/feed.h"

#include "broker/cli/files.h"
#include "broker/cli/report.h"
#include "broker/cli/values.h"
#include "proto/wire/frame.h"
#include "proto/wire/limits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static json_t *refuse(struct cli *cli, const char *form)
{
    report_usage(cli, "--into takes %s, not '%s'", form, cli_option(cli, OPTION_INTO));
    return NULL;
}

static json_t *read_uart(struct cli *cli, const char *name)
{
    const char *named = cli_option(cli, OPTION_UART);
    if (name[0] != '\0' && named != NULL) {
        report_usage(cli, "name the UART with either --into or --uart");
        return NULL;
    }
    return messages_made(cli,
                         json_pack("{s{ss?ss?}}", "uart", "name", name[0] != '\0' ? name : named,
                                   "pace", cli_option(cli, OPTION_INPUT_PACE)));
}

static json_t *read_pins(struct cli *cli, const char *way, char *text)
{
    char *names = text_next(&text, "@");
    uint64_t step_ns = 0;
    if (text != NULL && !duration_read(cli, "a feed's step", text_trim(text), &step_ns)) {
        return NULL;
    }
    if (text != NULL && step_ns == 0) {
        return refuse(cli, "a step above 0");
    }
    json_t *list = json_array();
    while (names != NULL) {
        const char *name = text_next(&names, ",");
        if (name[0] == '\0') {
            json_decref(list);
            return refuse(cli, "the names of pins, as in pins:PA0,PA1 or analog:PA1@10ms");
        }
        json_array_append_new(list, json_string(name));
    }
    return messages_made(cli, json_pack("{s{soso}}", way, "names", list, "step_ns",
                                        json_sprintf("%" PRIu64, step_ns)));
}

static json_t *read_buffer(struct cli *cli, char *text)
{
    const char *name = text_next(&text, ",");
    const char *length = text_trim(text);
    if (name[0] == '\0' || (length != NULL && length[0] == '\0')) {
        return refuse(cli, "buffer:NAME or buffer:NAME,LENGTH");
    }
    return messages_made(cli, json_pack("{s{ssss?}}", "buffer", "name", name, "length", length));
}

static json_t *read_feed(struct cli *cli, char *text)
{
    char none[] = "";
    const char *way = text_next(&text, ":");
    char *rest = text != NULL ? text_trim(text) : none;
    if (strcmp(way, "uart") == 0) {
        return read_uart(cli, rest);
    }
    if (cli_has(cli, OPTION_INPUT_PACE)) {
        report_usage(cli, "--input-pace is for a feed into a UART");
        return NULL;
    }
    if (strcmp(way, "part") == 0) {
        return rest[0] != '\0' ? messages_made(cli, json_pack("{ss}", "part", rest))
                               : refuse(cli, "a part's name, as in part:sensor");
    }
    if (strcmp(way, "pins") == 0 || strcmp(way, "analog") == 0) {
        return read_pins(cli, way, rest);
    }
    if (strcmp(way, "buffer") == 0) {
        return read_buffer(cli, rest);
    }
    return refuse(cli, "uart[:NAME], part:NAME, pins:PA0,PA1[@STEP], analog:PA1[@STEP] or "
                       "buffer:NAME[,LENGTH]");
}

static json_t *read_options(struct cli *cli)
{
    char *text = strdup(cli_has(cli, OPTION_INTO) ? cli_option(cli, OPTION_INTO) : "uart");
    json_t *json = text != NULL ? read_feed(cli, text) : messages_made(cli, NULL);
    free(text);
    return json;
}

Mcufarm__V1__Feed *feed_from_options(struct cli *cli)
{
    json_t *json = read_options(cli);
    struct messages feeds = {.type = &mcufarm__v1__feed__descriptor};
    Mcufarm__V1__Feed *feed = NULL;
    if (json != NULL && messages_add(cli, &feeds, json_pack("[o]", json), "--into")) {
        feed = *(Mcufarm__V1__Feed **)feeds.items;
        feeds.count = 0;
    }
    messages_free(&feeds);
    return feed;
}

void feed_free(Mcufarm__V1__Feed *feed)
{
    wire_free(feed);
}

bool feed_add_stimulus(struct cli *cli, const char *path, struct messages *stimuli)
{
    const char *place = text_trim(cli_option(cli, OPTION_AFTER_AT));
    if (place != NULL && place[0] == '\0') {
        return report_usage(cli, "--after-at needs a place");
    }
    json_t *into = read_options(cli);
    if (into == NULL || !messages_add(cli, stimuli,
                                      json_pack("[{s{soss?ss?}}]", "feed", "into", into, "after",
                                                cli_option(cli, OPTION_AFTER), "after_at", place),
                                      "--into")) {
        return false;
    }
    Mcufarm__V1__Stimulus *const *items = stimuli->items;
    return file_read(cli, "input", path, WIRE_INPUT_MAX_BYTES,
                     &items[stimuli->count - 1]->feed->data);
}
