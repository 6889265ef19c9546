/* The firmware's global and static variables, by name and by type. */
#pragma once

#include "sim/debug/symbol_set.h"

struct machine;

/* A variable, or a part of one. It is valid as long as the set. */
struct variable {
    uint32_t address;
    uint32_t size;      /* for a bit-field, the bytes that it touches */
    uint8_t bit_offset; /* from the lowest bit at `address`; below 8 */
    uint8_t bit_count;  /* 0 unless it is a bit-field */
    bool is_pointed_to; /* its path led through a pointer, so it may be elsewhere another time */

    /* The rest is for sim/debug alone. */
    struct symbols *image;
    uint64_t type;      /* the offset of its DWARF entry; 0 if the type is not known */
    unsigned dimension; /* how many of an array's have been indexed */
};

/* Takes "count", "uart.rx[3].len", "head->next", "*head", "file.c::name", "function::name" or
 * "space::name". Pointers are followed in the machine as it is now. */
bool variable_resolve(struct symbol_set *set, struct machine *m, const char *path,
                      struct variable *variable, struct sim_error *error);

/* Whether the path would be valid once its pointers lead somewhere. */
bool variable_check(struct symbol_set *set, struct machine *m, const char *path,
                    struct sim_error *error);

enum value_kind {
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_BOOL,
    VALUE_FLOAT,
    VALUE_CHAR,
    VALUE_ENUM,
    VALUE_POINTER,
    VALUE_STRING, /* an array of char */
    VALUE_BYTES,  /* of no known type */
    VALUE_STRUCT, /* these three have children */
    VALUE_UNION,
    VALUE_ARRAY,
};

/* No string is NULL, and each is printable ASCII or the image's own name for something. */
struct value {
    enum value_kind kind;
    const char *name; /* "len" or "[3]"; "" at the top and for an anonymous member */
    const char *type; /* "volatile uint8_t[16]"; "" if it is not known */
    /* "-3", "true", "1.5", "65 'A'", "STATE_RUN", "0x20000010 <rx+4>", "\"hi\\n\"" or "01 02 ff";
     * "" for the kinds that have children. */
    const char *text;
    uint32_t address;
    uint32_t size;
    bool is_signed;
    uint64_t
        integer; /* of the kinds up to VALUE_POINTER, but for floats; sign-extended if signed */
    double real;
    bool is_cut; /* children, or the end of the text, are left out */
    unsigned child_count;
    struct value *children;
};

/* 0 asks for the default, and more than the most gives the most. */
struct value_limits {
    unsigned depth;    /* levels of children: 6, at most 12 */
    unsigned elements; /* of each array: 64, at most 4096 */
    unsigned values;   /* in all: 1024, at most 8192 */
};

/* Reads without side effects. Returns NULL on failure, and otherwise a tree for value_free. */
struct value *variable_read(struct symbol_set *set, struct machine *m,
                            const struct variable *variable, struct value_limits limits,
                            struct sim_error *error);
void value_free(struct value *value);

/* "signed" */
const char *value_kind_name(enum value_kind kind);

enum {
    SCALAR_MAX_BYTES = 9 /* a bit-field of 64 may touch that many */
};

/* A scalar as it lies in a variable's `size` bytes. Only the bits of `mask` are the variable's. */
struct scalar {
    uint8_t bytes[SCALAR_MAX_BYTES];
    uint8_t mask[SCALAR_MAX_BYTES];
};

/* Takes "-3", "0x1f", "1.5", "true", "'a'", "STATE_RUN", "NULL" or "&name", as suits the type.
 * Fails for a struct or an array, and for a value that does not fit. */
bool variable_parse(struct symbol_set *set, const struct variable *variable, const char *text,
                    struct scalar *scalar, struct sim_error *error);

/* The strings last for the visit. What is not known is "", or line 0. */
struct variable_entry {
    const char *name; /* "function::name" for a function's static */
    const char *type;
    const char *file;
    unsigned line;
    uint32_t address;
    uint32_t size;
};

/* Visits every variable of every image, in no order, until `visit` returns false. */
void variables_each(struct symbol_set *set,
                    bool (*visit)(void *context, const struct variable_entry *entry),
                    void *context);
