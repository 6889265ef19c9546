/* Raw mode for the terminal on standard input, undone however the program ends. */
#pragma once

#include <stdbool.h>

/* For a line of progress. */
#define ERASE_LINE "\r\033[K"
/* A line that wrapped could not be erased. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

/* Passes every key on as it is typed, Ctrl-C included, with no echo. On failure, see errno. */
bool terminal_make_raw(void);

/* Does nothing unless the terminal is raw. Safe in a signal handler. */
void terminal_restore(void);
