/* A YAML file that a person wrote, as a tree whose nodes know their lines. Its size and depth are
 * bounded, with every alias counted as what it stands for, so it is safe to walk. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum node_kind {
    NODE_EMPTY, /* nothing, ~ or null */
    NODE_TEXT,  /* any other scalar: what it means is up to the reader */
    NODE_LIST,
    NODE_MAP,
};

struct node_item {
    const struct node *key; /* in a map: a NODE_TEXT that no other item has */
    const struct node *value;
};

struct node {
    enum node_kind kind;
    size_t line;
    char *text;             /* UTF-8; "" unless it is a scalar */
    bool keeps_backslashes; /* it is plain or in single quotes, where they escape nothing */
    struct node_item *items;
    size_t count;
};

/* Zero it to start. */
struct document {
    const char *path;
    const struct node *root;
    char error[768]; /* "farm.yaml:3: ..." */
    struct owned_node *nodes;
};

/* Anchors and merge keys (<<) work as usual. Free the document after a failure too. */
bool document_load(struct document *document, const char *path);
/* The same for text of any size that has been read already. `path` names it in errors. */
bool document_parse(struct document *document, const char *path, const char *bytes, size_t size);
void document_free(struct document *document);

/* Sets `error`, at the line of `node`, and returns false. */
bool document_fail(struct document *document, const struct node *node, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fails unless the node is a map or empty, or holds a key that is not among `keys`, which NULL
 * ends. Without `keys`, any will do. `what` names the node. */
bool document_check_map(struct document *document, const struct node *node, const char *what,
                        const char *const *keys);

/* The path that the node's text names, taken from the document's folder, to free. NULL on failure.
 */
char *document_resolve_path(struct document *document, const struct node *node);

/* A map's value for the key, or NULL. */
const struct node *node_find(const struct node *map, const char *key);

/* Reads true, yes or on, or their opposites, in any case. */
bool node_to_flag(const struct node *node, bool *flag);

/* For "expected ..., not %s": the text in quotes, or what kind of node it is. */
struct node_summary {
    char text[72];
};
struct node_summary node_summarise(const struct node *node);
