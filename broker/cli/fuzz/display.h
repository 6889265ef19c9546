/* A search for people: its progress on standard error, and its end on standard output. */
#pragma once

#include "broker/cli/fuzz/folder.h"

/* It starts as zeros. */
struct display {
    bool has_status_line; /* on a terminal, with the cursor at its end */
    uint64_t last_line_ms;
};

void display_progress(struct display *display, const Mcufarm__V1__FuzzCounts *counts);
void display_find(struct display *display, const Mcufarm__V1__FuzzFailure *failure);

/* For before anything else is printed. */
void display_clear(struct display *display);

/* Every failure has been filed. `coverage_path` may be empty. */
void display_end(const struct folder *folder, const Mcufarm__V1__FuzzReply *reply,
                 const char *coverage_path);
