/* The interactive console: a run in short slices, paced to real time, that takes keys as input. */
#pragma once

#include "broker/cli/console.h"

/* Runs as `request` asks, whose input has no bytes, until the user leaves or the firmware can go no
 * further. Returns the last slice's reply with the findings of all, or NULL after reporting an
 * error. */
Mcufarm__V1__Response *interactive_run(struct console *console,
                                       const Mcufarm__V1__RunRequest *request);
