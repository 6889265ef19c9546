/* Lists of messages, made through their JSON form. */
#include "broker/cli/messages.h"

#include "broker/cli/files.h"
#include "broker/cli/report.h"
#include "proto/wire/errors.h"
#include "proto/wire/frame.h"
#include "proto/wire/json.h"
#include "proto/wire/limits.h"

#include <stdlib.h>

enum {
    FILE_MAX_BYTES = 16 * WIRE_MIB /* JSON that is larger makes no request that a server takes */
};

static json_t *parse_list(struct cli *cli, const char *what, const char *path,
                          ProtobufCBinaryData text)
{
    struct wire_json_error error;
    json_t *json = wire_json_load((const char *)text.data, text.len, &error);
    if (json == NULL) {
        report_error(cli, WIRE_ERROR_INVALID_ARGUMENT, "%s: cannot read the %s: %s", path, what,
                     text.len == 0 ? "the file is empty" : error.message);
        return NULL;
    }
    json_t *list = json_is_array(json) ? json : json_pack("[o]", json);
    if (list == NULL) {
        report_no_memory(cli);
    }
    return list;
}

json_t *messages_load(struct cli *cli, const char *what, const char *path)
{
    ProtobufCBinaryData text;
    json_t *list = file_read(cli, what, path, FILE_MAX_BYTES, &text)
                       ? parse_list(cli, what, path, text)
                       : NULL;
    free(text.data);
    return list;
}

static bool add_each(struct cli *cli, struct messages *messages, const json_t *list,
                     const char *origin)
{
    size_t count = json_array_size(list);
    ProtobufCMessage **items =
        reallocarray(messages->items, messages->count + count + 1, sizeof(void *));
    if (items == NULL) {
        return report_no_memory(cli);
    }
    messages->items = items;
    for (size_t i = 0; i < count; i++) {
        struct wire_json_error error;
        items[messages->count] = wire_json_read(messages->type, json_array_get(list, i), &error);
        if (items[messages->count] == NULL && count == 1) {
            return report_error(cli, WIRE_ERROR_INVALID_ARGUMENT, "%s: %s", origin, error.message);
        }
        if (items[messages->count] == NULL) {
            return report_error(cli, WIRE_ERROR_INVALID_ARGUMENT, "%s: item %zu of %zu: %s", origin,
                                i + 1, count, error.message);
        }
        messages->count++;
    }
    return true;
}

bool messages_add(struct cli *cli, struct messages *messages, json_t *list, const char *origin)
{
    bool ok = list != NULL ? add_each(cli, messages, list, origin) : report_no_memory(cli);
    json_decref(list);
    return ok;
}

json_t *messages_made(struct cli *cli, json_t *json)
{
    if (json == NULL) {
        report_no_memory(cli);
    }
    return json;
}

void messages_free(struct messages *messages)
{
    ProtobufCMessage **items = messages->items;
    for (size_t i = 0; i < messages->count; i++) {
        wire_free(items[i]);
    }
    free(items);
}
