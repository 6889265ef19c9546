/* Rows of text, printed in aligned columns. */
#pragma once

#include "broker/cli/cli.h"

#include <stdio.h>

/* Write each row to `rows` as a line, with tabs between its cells. */
struct table {
    FILE *rows;
    char *text;
    size_t size;
};

/* Only a terminal gets the `heading` row, which may be NULL: a script gets one line an item. */
void table_begin(struct table *table, const char *heading);
void table_print(struct table *table);
