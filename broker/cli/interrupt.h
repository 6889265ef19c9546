/* Ctrl-C and the other signals that end a program, put off until it has cleaned up. */
#pragma once

#include <stdbool.h>

/* From now on such a signal is only noted, and interrupts system calls. One that comes a second or
 * more after the first ends the program at once, in case the server does not answer. */
void interrupt_catch(void);

bool interrupt_noted(void);

/* Readable once a signal is noted; -1 while none is being caught. */
int interrupt_fd(void);

/* For a command whose ordinary end is a signal: its own exit status stands. */
void interrupt_accept(void);

/* Ends the program by the noted signal, if there is one, so that a shell knows to stop too. */
void interrupt_pass_on(void);
