/* The console on its way to standard output: untouched, and as it comes. */
#pragma once

#include "broker/cli/cli.h"
#include "mcufarm.h"

/* Set `cli`, and leave the rest 0. */
struct console {
    struct cli *cli;
    bool mid_line; /* the last byte was no line feed */
    bool failed;
};

/* An mcufarm_event_handler whose context is a console. Cancels the run if the output is lost. */
bool console_on_event(const Mcufarm__V1__Event *event, void *context);

/* Lets what follows on standard error start a line, if the two outputs are one. */
void console_end_line(const struct console *console);
