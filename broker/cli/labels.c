/* --label options as the entries of a map of strings. */
#include "broker/cli/labels.h"

#include "broker/cli/report.h"
#include "proto/wire/fields.h"
#include "proto/wire/frame.h"

#include <stdlib.h>
#include <string.h>

static bool set_text(ProtobufCMessage *entry, unsigned field_index, const char *text, size_t length)
{
    char **member = (void *)((char *)entry + entry->descriptor->fields[field_index].offset);
    *member = strndup(text, length);
    return *member != NULL;
}

bool labels_parse(struct cli *cli, const ProtobufCMessageDescriptor *entry_type,
                  struct labels *labels)
{
    ProtobufCMessage **entries = calloc(cli->use_count + 1, sizeof(void *));
    labels->entries = entries;
    if (entries == NULL) {
        return report_no_memory(cli);
    }
    for (unsigned i = 0; i < cli->use_count; i++) {
        if (cli->uses[i].option != OPTION_LABEL) {
            continue;
        }
        const char *text = cli->uses[i].value;
        const char *equals = strchr(text, '=');
        if (equals == NULL || equals == text) {
            return report_usage(cli, "--label must be KEY=VALUE, not '%s'", text);
        }
        ProtobufCMessage *entry = message_new(entry_type);
        entries[labels->count++] = entry;
        if (entry == NULL || !set_text(entry, 0, text, (size_t)(equals - text)) ||
            !set_text(entry, 1, equals + 1, strlen(equals + 1))) {
            return report_no_memory(cli);
        }
    }
    return true;
}

void labels_free(struct labels *labels)
{
    ProtobufCMessage **entries = labels->entries;
    for (size_t i = 0; i < labels->count; i++) {
        wire_free(entries[i]);
    }
    free(entries);
}
