/* Raw mode for the terminal on standard input, undone however the program ends. */
#pragma once

#include <stdbool.h>

/* Passes every key on as it is typed, Ctrl-C included, with no echo. On failure, see errno. */
bool terminal_make_raw(void);

/* Does nothing unless the terminal is raw. Safe in a signal handler. */
void terminal_restore(void);
