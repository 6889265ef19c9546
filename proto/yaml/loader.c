/* Builds a document from libyaml's events. Its own loader has no bounds, and allows cycles. */
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yaml.h>

#include "proto/yaml/document.h"

#define MERGE_KEY "<<"

enum {
    FILE_MAX_MIB = 4,
    /* Of the nodes, at one each, and their texts, with every alias written out. */
    WEIGHT_MAX = 16 << 20,
    WEIGHT_PER_BYTE = 4, /* for text that is larger than a file may be */
    DEPTH_MAX = 32,
    ANCHORS_MAX = 1024,
};

struct owned_node {
    struct node node;
    struct owned_node *next;
    size_t capacity;
    size_t weight;
    unsigned height;
    char *anchor;
};

struct loader {
    struct document *document;
    const char *bytes;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t weight;
    size_t max_weight;
    struct owned_node *anchored[ANCHORS_MAX]; /* finished nodes only, so there are no cycles */
    size_t anchor_count;
};

/* Where the latest event is. */
static struct node here(const struct loader *loader)
{
    return (struct node){.line = loader->event.start_mark.line + 1};
}

static bool fail_here(struct loader *loader, const char *problem)
{
    struct node place = here(loader);
    return document_fail(loader->document, &place, "%s", problem);
}

static bool fail_to_parse(struct loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;
    struct node place = {.line = parser->problem_mark.line + 1};
    if (parser->error == YAML_MEMORY_ERROR) {
        return fail_here(loader, "out of memory");
    }
    if (parser->error == YAML_READER_ERROR) {
        for (size_t i = 0; i < parser->problem_offset; i++) {
            place.line += loader->bytes[i] == '\n';
        }
        return document_fail(loader->document, &place, "%s; save the file as UTF-8 text",
                             parser->problem);
    }
    return document_fail(
        loader->document, &place,
        "this is not YAML: %s at column %zu; indent with spaces, not tabs, and put "
        "text that has punctuation in quotes",
        parser->problem, parser->problem_mark.column + 1);
}

static bool advance(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    return yaml_parser_parse(&loader->parser, &loader->event) || fail_to_parse(loader);
}

static bool add_weight(struct loader *loader, size_t weight)
{
    loader->weight += weight;
    return loader->weight <= loader->max_weight ||
           fail_here(loader, "the aliases make the document too large; use fewer");
}

static struct owned_node *create_node(struct loader *loader, enum node_kind kind, const char *text,
                                      const yaml_char_t *anchor)
{
    struct owned_node *owned = calloc(1, sizeof(*owned));
    if (owned != NULL) {
        owned->next = loader->document->nodes;
        loader->document->nodes = owned;
        owned->node = (struct node){.kind = kind, .line = here(loader).line, .text = strdup(text)};
        owned->anchor = anchor != NULL ? strdup((const char *)anchor) : NULL;
    }
    if (owned == NULL || owned->node.text == NULL || (anchor != NULL && owned->anchor == NULL)) {
        fail_here(loader, "out of memory");
        return NULL;
    }
    return add_weight(loader, 1 + strlen(text)) ? owned : NULL;
}

static bool append(struct loader *loader, struct owned_node *owned, struct node_item item)
{
    struct node *node = &owned->node;
    if (node->items == NULL || node->count == owned->capacity) {
        size_t capacity = 2 * owned->capacity + 1;
        struct node_item *items = reallocarray(node->items, capacity, sizeof(*items));
        if (items == NULL) {
            return fail_here(loader, "out of memory");
        }
        node->items = items;
        owned->capacity = capacity;
    }
    node->items[node->count++] = item;
    return true;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct node *)a)->text, ((const struct node *)b)->text);
}

static void keep_key(void *key)
{
    (void)key;
}

static bool note_key(struct loader *loader, void **keys, const struct node *key)
{
    if (key->kind != NODE_TEXT) {
        return document_fail(loader->document, key, "a key should be a name, not %s",
                             node_summarise(key).text);
    }
    const struct node *const *first = tfind(key, keys, compare_keys);
    if (first != NULL) {
        return document_fail(loader->document, key, "%s is on line %zu already; keep only one",
                             node_summarise(key).text, (*first)->line);
    }
    return tsearch(key, keys, compare_keys) != NULL || fail_here(loader, "out of memory");
}

static bool merge_map(struct loader *loader, struct owned_node *map, void **keys,
                      const struct node *source)
{
    if (source->kind != NODE_MAP) {
        return document_fail(loader->document, &map->node,
                             MERGE_KEY " takes a map or a list of maps, not %s",
                             node_summarise(source).text);
    }
    for (size_t i = 0; i < source->count; i++) {
        struct node_item item = source->items[i];
        if (tfind(item.key, keys, compare_keys) == NULL &&
            !(note_key(loader, keys, item.key) && append(loader, map, item))) {
            return false;
        }
    }
    return true;
}

/* Refuses duplicates, and replaces a merge key with the items that the map does not have. */
static bool settle_keys(struct loader *loader, struct owned_node *map)
{
    void *keys = NULL;
    const struct node *merged = NULL;
    size_t count = map->node.count;
    bool valid = true;
    map->node.count = 0;
    for (size_t i = 0; valid && i < count; i++) {
        struct node_item item = map->node.items[i];
        valid = note_key(loader, &keys, item.key);
        if (strcmp(item.key->text, MERGE_KEY) == 0) {
            merged = item.value;
        } else {
            map->node.items[map->node.count++] = item;
        }
    }
    if (merged != NULL && merged->kind == NODE_LIST) {
        for (size_t i = 0; valid && i < merged->count; i++) {
            valid = merge_map(loader, map, &keys, merged->items[i].value);
        }
    } else if (merged != NULL) {
        valid = valid && merge_map(loader, map, &keys, merged);
    }
    tdestroy(keys, keep_key);
    return valid;
}

static struct owned_node *read_scalar(struct loader *loader)
{
    const char *text = (const char *)loader->event.data.scalar.value;
    if (strlen(text) != loader->event.data.scalar.length) {
        fail_here(loader, "text cannot hold a NUL");
        return NULL;
    }
    yaml_scalar_style_t style = loader->event.data.scalar.style;
    bool empty = style == YAML_PLAIN_SCALAR_STYLE &&
                 (text[0] == '\0' || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
    struct owned_node *owned = create_node(loader, empty ? NODE_EMPTY : NODE_TEXT,
                                           empty ? "" : text, loader->event.data.scalar.anchor);
    if (owned != NULL) {
        owned->node.keeps_backslashes =
            style == YAML_PLAIN_SCALAR_STYLE || style == YAML_SINGLE_QUOTED_SCALAR_STYLE;
    }
    return owned;
}

static struct owned_node *read_alias(struct loader *loader)
{
    const char *name = (const char *)loader->event.data.alias.anchor;
    for (size_t i = loader->anchor_count; i > 0; i--) {
        struct owned_node *owned = loader->anchored[i - 1];
        if (strcmp(owned->anchor, name) == 0) {
            return add_weight(loader, owned->weight) ? owned : NULL;
        }
    }
    struct node place = here(loader);
    document_fail(loader->document, &place, "*%.64s needs a complete &%.64s above it", name, name);
    return NULL;
}

static const struct node *read_child(struct loader *loader, struct owned_node *parent,
                                     unsigned depth);

/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it */
static struct owned_node *read_collection(struct loader *loader, unsigned depth)
{
    const yaml_event_t *event = &loader->event;
    bool is_map = event->type == YAML_MAPPING_START_EVENT;
    struct owned_node *owned =
        is_map ? create_node(loader, NODE_MAP, "", event->data.mapping_start.anchor)
               : create_node(loader, NODE_LIST, "", event->data.sequence_start.anchor);
    while (owned != NULL && advance(loader)) {
        if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT) {
            return !is_map || settle_keys(loader, owned) ? owned : NULL;
        }
        struct node_item item = {.key = is_map ? read_child(loader, owned, depth + 1) : NULL};
        if (is_map && (item.key == NULL || !advance(loader))) {
            break;
        }
        item.value = read_child(loader, owned, depth + 1);
        if (item.value == NULL || !append(loader, owned, item)) {
            break;
        }
    }
    return NULL;
}

/* Reads the node that starts with the latest event. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static struct owned_node *read_node(struct loader *loader, unsigned depth)
{
    if (loader->event.type == YAML_ALIAS_EVENT) {
        return read_alias(loader);
    }
    size_t weight_before = loader->weight;
    struct owned_node *owned = loader->event.type == YAML_SCALAR_EVENT
                                   ? read_scalar(loader)
                                   : read_collection(loader, depth);
    if (owned == NULL || owned->anchor == NULL) {
        return owned;
    }
    if (loader->anchor_count == ANCHORS_MAX) {
        fail_here(loader, "there are too many anchors; use fewer");
        return NULL;
    }
    owned->weight = loader->weight - weight_before;
    loader->anchored[loader->anchor_count++] = owned;
    return owned;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static const struct node *read_child(struct loader *loader, struct owned_node *parent,
                                     unsigned depth)
{
    struct owned_node *child = depth <= DEPTH_MAX ? read_node(loader, depth) : NULL;
    if (depth > DEPTH_MAX || (child != NULL && depth + child->height > DEPTH_MAX)) {
        fail_here(loader, "this is nested too deeply");
        return NULL;
    }
    if (child == NULL) {
        return NULL;
    }
    if (parent->height <= child->height) {
        parent->height = child->height + 1;
    }
    return &child->node;
}

static bool read_stream(struct loader *loader)
{
    static const struct node empty = {.kind = NODE_EMPTY, .line = 1, .text = ""};
    loader->document->root = &empty;
    while (advance(loader)) {
        if (loader->event.type == YAML_STREAM_END_EVENT) {
            return true;
        }
        if (loader->event.type != YAML_DOCUMENT_START_EVENT) {
            continue;
        }
        const struct owned_node *root = advance(loader) ? read_node(loader, 0) : NULL;
        if (root == NULL) {
            return false;
        }
        if (root->node.kind != NODE_EMPTY && loader->document->root != &empty) {
            return document_fail(loader->document, &root->node,
                                 "a second document starts here; remove the '---' above");
        }
        if (root->node.kind != NODE_EMPTY) {
            loader->document->root = &root->node;
        }
    }
    return false;
}

/* Returns NULL, or what is wrong. A pipe is refused, as it could keep its reader waiting. */
static const char *read_file(int fd, char **bytes, size_t *size)
{
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0) {
        return strerror(errno);
    }
    if (!S_ISREG(file.st_mode)) {
        return "it is not an ordinary file";
    }
    if (file.st_size > FILE_MAX_MIB << 20) {
        return "it is over 4 MiB";
    }
    *bytes = malloc((size_t)file.st_size + 1);
    ssize_t count = *bytes != NULL ? read(fd, *bytes, (size_t)file.st_size + 1) : -1;
    if (count < 0) {
        return strerror(errno);
    }
    *size = (size_t)count;
    return count == file.st_size ? NULL : "it changed while it was read";
}

static bool fail_to_read(struct document *document, const char *problem)
{
    snprintf(document->error, sizeof(document->error), "cannot read %.300s: %s", document->path,
             problem);
    return false;
}

bool document_parse(struct document *document, const char *path, const char *bytes, size_t size)
{
    *document = (struct document){.path = path};
    struct loader loader = {
        .document = document,
        .bytes = bytes,
        .max_weight = size > WEIGHT_MAX / WEIGHT_PER_BYTE ? size * WEIGHT_PER_BYTE : WEIGHT_MAX,
    };
    if (!yaml_parser_initialize(&loader.parser)) {
        return fail_to_read(document, strerror(ENOMEM));
    }
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)bytes, size);
    bool loaded = read_stream(&loader);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    return loaded;
}

bool document_load(struct document *document, const char *path)
{
    *document = (struct document){.path = path};
    char *bytes = NULL;
    size_t size = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    const char *problem = read_file(fd, &bytes, &size);
    if (fd >= 0) {
        close(fd);
    }
    bool loaded = problem == NULL ? document_parse(document, path, bytes, size)
                                  : fail_to_read(document, problem);
    free(bytes);
    return loaded;
}

void document_free(struct document *document)
{
    while (document->nodes != NULL) {
        struct owned_node *owned = document->nodes;
        document->nodes = owned->next;
        free(owned->node.text);
        free(owned->node.items);
        free(owned->anchor);
        free(owned);
    }
    document->root = NULL;
}
