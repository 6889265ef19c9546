/* From a document to protobuf's JSON mapping. Every scalar is text until the schema says what it
 * means. What the schema does not know is passed on, for the mapping to refuse. */
#include "broker/cli/attempts/file.h"

#include "broker/cli/files.h"
#include "broker/cli/images.h"
#include "broker/cli/interrupt.h"
#include "broker/cli/parts.h"
#include "broker/cli/scalars.h"
#include "broker/cli/snapshots.h"
#include "broker/cli/stimuli.h"
#include "broker/cli/values.h"
#include "proto/wire/base64.h"
#include "proto/wire/fields.h"
#include "proto/wire/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(misc-no-recursion): no deeper than the schema, where no message contains itself. */

#define SPAN_SUFFIX "_ns"
#define FORMAT_VERSION "1"

static json_t *translate_message(struct attempts_file *file, const struct node *node,
                                 const ProtobufCMessageDescriptor *type);

/* ---- Keys */

static bool is_span_field(const char *name, size_t length)
{
    size_t suffix = strlen(SPAN_SUFFIX);
    return length > suffix && memcmp(name + length - suffix, SPAN_SUFFIX, suffix) == 0;
}

bool attempts_key_is(const char *key, const char *field, size_t field_length, bool is_span)
{
    if (is_span && is_span_field(field, field_length) &&
        attempts_key_is(key, field, field_length - strlen(SPAN_SUFFIX), false)) {
        return true;
    }
    for (const char *end = field + field_length; field < end; field++) {
        key += strspn(key, "-_");
        if (*field != '_' && *field != '-' &&
            tolower((unsigned char)*key++) != tolower((unsigned char)*field)) {
            return false;
        }
    }
    return *key == '\0';
}

/* `*lacks_unit` is whether the key has left out the field's "_ns". */
static const ProtobufCFieldDescriptor *find_field(const ProtobufCMessageDescriptor *type,
                                                  const char *key, bool *lacks_unit)
{
    for (int pass = 0; pass < 2; pass++) {
        *lacks_unit = pass == 1;
        for (unsigned i = 0; i < type->n_fields; i++) {
            const char *name = type->fields[i].name;
            if (attempts_key_is(key, name, strlen(name), *lacks_unit)) {
                return &type->fields[i];
            }
        }
    }
    return NULL;
}

static bool is_named(const ProtobufCFieldDescriptor *field, const char *name)
{
    return strcmp(field->name, name) == 0;
}

/* ---- Values. Each returns NULL for a mistake. */

/* A value of the wrong kind needs no contents to be refused. */
static json_t *as_it_is(const struct node *node)
{
    switch (node->kind) {
    case NODE_TEXT:
        return memory_need(json_string(node->text));
    case NODE_LIST:
        return memory_need(json_array());
    case NODE_MAP:
        return memory_need(json_object());
    default:
        return json_null();
    }
}

static json_t *upload_image(struct attempts_file *file, const struct node *node)
{
    json_t *name = json_object_get(file->uploads, node->text);
    if (name != NULL) {
        return json_incref(name);
    }
    struct borrowed_parser parser;
    struct images images = {.operands = &node->text, .count = 1};
    bool ok = images_prepare(scalars_borrow(&parser, file->cli->farm), &images);
    if (scalars_give_back(&parser, ok, &file->document, node)) {
        name = memory_need(json_string(images.names[0]));
        json_object_set(file->uploads, node->text, name);
    }
    images_free(&images);
    return name;
}

static json_t *import_snapshot(struct attempts_file *file, const struct node *node)
{
    struct borrowed_parser parser;
    interrupt_catch(); /* so that it is discarded */
    file->imported = snapshots_import(scalars_borrow(&parser, file->cli->farm), node->text, true);
    return scalars_give_back(&parser, file->imported != NULL, &file->document, node)
               ? memory_need(json_string(file->imported->import_snapshot->id))
               : NULL;
}

static json_t *translate_text(struct attempts_file *file, const struct node *node,
                              const ProtobufCFieldDescriptor *field)
{
    if (is_named(field, "images") || is_named(field, "contents_image")) {
        return upload_image(file, node);
    }
    if (is_named(field, "snapshot") && file->imported == NULL && snapshots_is_file(node->text)) {
        return import_snapshot(file, node);
    }
    return scalars_check_line_ends(&file->document, node) ? as_it_is(node) : NULL;
}

/* {file: PATH} or {hex: DIGITS} */
static json_t *translate_bytes(struct attempts_file *file, const struct node *map)
{
    static const char *const keys[] = {"file", "hex", NULL};
    if (!document_check_map(&file->document, map, "data", keys)) {
        return NULL;
    }
    if (map->count != 1) {
        document_fail(&file->document, map, "data needs either 'file' or 'hex'");
        return NULL;
    }
    const struct node *value = map->items[0].value;
    struct borrowed_parser parser;
    struct cli *cli = scalars_borrow(&parser, NULL);
    ProtobufCBinaryData bytes = {.data = NULL};
    bool ok = node_find(map, "file") != NULL
                  ? file_read(cli, "data", value->text, WIRE_INPUT_MAX_BYTES, &bytes)
                  : hex_parse(cli, "hex", value->text, &bytes);
    json_t *json = NULL;
    if (scalars_give_back(&parser, ok, &file->document, value)) {
        char *text = memory_need(base64_encode(bytes.data, bytes.len));
        json = memory_need(json_string(text));
        free(text);
    }
    free(bytes.data);
    return json;
}

/* A stimulus as for --set, or a part as for --part. */
static json_t *translate_words(struct attempts_file *file, const struct node *node,
                               const ProtobufCMessageDescriptor *type)
{
    struct borrowed_parser parser;
    struct cli *cli = scalars_borrow(&parser, file->cli->farm);
    bool is_part = type == &mcufarm__v1__part_spec__descriptor;
    struct option_use uses[] = {{is_part ? OPTION_PART : OPTION_SET, node->text},
                                {OPTIONS_END, NULL}};
    cli->uses = uses;
    struct messages messages = {.type = type};
    bool ok = is_part ? parts_parse(cli, &messages) : stimuli_parse(cli, NULL, 0, &messages);
    json_t *json = NULL;
    if (scalars_give_back(&parser, ok, &file->document, node) &&
        (messages.count == 1 ||
         document_fail(&file->document, node, "this should be one part, not %zu",
                       messages.count))) {
        json = memory_need(wire_json_write(*(ProtobufCMessage **)messages.items));
    }
    messages_free(&messages);
    return json;
}

static json_t *translate_short_message(struct attempts_file *file, const struct node *node,
                                       const ProtobufCMessageDescriptor *type)
{
    if (type == &mcufarm__v1__stimulus__descriptor || type == &mcufarm__v1__part_spec__descriptor) {
        return translate_words(file, node, type);
    }
    if (type != &mcufarm__v1__input__descriptor) {
        return as_it_is(node);
    }
    return scalars_check_line_ends(&file->document, node)
               ? memory_need(json_pack("{ss}", "text", node->text))
               : NULL;
}

static json_t *translate_span(struct attempts_file *file, const struct node *node, const char *key)
{
    uint64_t ns;
    return scalars_read_duration(&file->document, node, key, &ns)
               ? memory_need(json_integer((json_int_t)ns))
               : NULL;
}

/* A field, as the file names it. */
struct use {
    const ProtobufCFieldDescriptor *field;
    const char *key;
    bool lacks_unit;
};

static json_t *translate_value(struct attempts_file *file, const struct node *node,
                               const struct use *use)
{
    const ProtobufCFieldDescriptor *field = use->field;
    if (node->kind == NODE_MAP && field->type == PROTOBUF_C_TYPE_MESSAGE) {
        return translate_message(file, node, field->descriptor);
    }
    if (node->kind == NODE_MAP && field->type == PROTOBUF_C_TYPE_BYTES) {
        return translate_bytes(file, node);
    }
    if (node->kind != NODE_TEXT) {
        return as_it_is(node);
    }
    bool flag;
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return translate_short_message(file, node, field->descriptor);
    case PROTOBUF_C_TYPE_STRING:
        return translate_text(file, node, field);
    case PROTOBUF_C_TYPE_BOOL:
        return scalars_read_flag(&file->document, node, use->key, &flag) ? json_boolean(flag)
                                                                         : NULL;
    default:
        break;
    }
    size_t length = strlen(node->text);
    bool has_unit = length > 0 && node->text[length - 1] == 's';
    return is_span_field(field->name, strlen(field->name)) && (use->lacks_unit || has_unit)
               ? translate_span(file, node, use->key)
               : as_it_is(node);
}

/* One value stands for a list of it alone. */
static json_t *translate_list(struct attempts_file *file, const struct node *node,
                              const struct use *use)
{
    json_t *list = memory_need(json_array());
    size_t count = node->kind == NODE_LIST ? node->count : 1;
    for (size_t i = 0; i < count; i++) {
        const struct node *item = node->kind == NODE_LIST ? node->items[i].value : node;
        if (json_array_append_new(list, translate_value(file, item, use)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static json_t *translate_map(const struct node *node)
{
    json_t *map = as_it_is(node);
    for (size_t i = 0; node->kind == NODE_MAP && i < node->count; i++) {
        json_object_set_new(map, node->items[i].key->text, as_it_is(node->items[i].value));
    }
    return map;
}

static bool add_member(struct attempts_file *file, json_t *object, struct node_item item,
                       const ProtobufCMessageDescriptor *type)
{
    struct use use = {.key = item.key->text};
    use.field = find_field(type, use.key, &use.lacks_unit);
    const char *name = use.field != NULL ? use.field->name : use.key;
    if (json_object_get(object, name) != NULL) {
        return document_fail(&file->document, item.key, "%s is given twice; keep only one", name);
    }
    json_t *value;
    if (use.field == NULL || item.value->kind == NODE_EMPTY) {
        value = json_null();
    } else if (use.field->descriptor == &mcufarm__v1__attempt__descriptor &&
               item.value->kind == NODE_LIST) {
        file->listed = item.value;
        value = json_null();
    } else if (field_is_map(use.field)) {
        value = translate_map(item.value);
    } else if (use.field->label == PROTOBUF_C_LABEL_REPEATED) {
        value = translate_list(file, item.value, &use);
    } else {
        value = translate_value(file, item.value, &use);
    }
    return json_object_set_new(object, name, value) == 0;
}

static json_t *translate_message(struct attempts_file *file, const struct node *node,
                                 const ProtobufCMessageDescriptor *type)
{
    json_t *object = memory_need(json_object());
    for (size_t i = 0; i < node->count; i++) {
        if (!add_member(file, object, node->items[i], type)) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

json_t *attempts_file_translate(struct attempts_file *file)
{
    struct document *document = &file->document;
    const struct node *version = node_find(document->root, "version");
    if (version != NULL && strcmp(version->text, FORMAT_VERSION) != 0) {
        document_fail(document, version,
                      "this release reads version " FORMAT_VERSION " of the format, not %s",
                      node_summarise(version).text);
        return NULL;
    }
    if (!document_check_map(document, document->root, "the file", NULL)) {
        return NULL;
    }
    if (document->root->count == 0) {
        document_fail(document, document->root,
                      "the file is empty; 'mcufarm attempts --help' has an example");
        return NULL;
    }
    json_t *json =
        translate_message(file, document->root, &mcufarm__v1__attempts_request__descriptor);
    json_object_del(json, "version");
    return json;
}

json_t *attempts_file_translate_listed(struct attempts_file *file, size_t index)
{
    const struct node *node = file->listed->items[index].value;
    return node->kind == NODE_MAP ? translate_message(file, node, &mcufarm__v1__attempt__descriptor)
                                  : as_it_is(node);
}

/* NOLINTEND(misc-no-recursion) */
