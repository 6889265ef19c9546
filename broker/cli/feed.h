/* Feeds as people type them after --into. */
#pragma once

#include "broker/cli/messages.h"
#include "mcufarm.h"

/* The forms, as a paragraph of a command's help. */
#define FEED_HELP                                                                     \
    "A FEED is the way by which bytes reach the firmware:\n"                          \
    "  uart[:NAME]                 a UART; by default the console's\n"                \
    "  part:NAME                   in place of what an I2C or SPI part replies\n"     \
    "  pins:PA0,PA1[@STEP]         a byte at each step (1ms), with a bit for a pin\n" \
    "  analog:PA1[@STEP]           two bytes for each pin at each step: a voltage\n"  \
    "  buffer:NAME[,LENGTH]        a variable, 0x20000100:64 or r0:64; LENGTH is a\n" \
    "                              variable or a register that gets their number\n"

/* Reads --into, and for a UART also --uart and --input-pace; without --into it is a UART. Returns
 * NULL once it has reported an error. The message is for feed_free, which also takes NULL. */
Mcufarm__V1__Feed *feed_from_options(struct cli *cli);
void feed_free(Mcufarm__V1__Feed *feed);

/* Adds the Stimulus that gives a file to that feed, as --after and --after-at say. */
bool feed_add_stimulus(struct cli *cli, const char *path, struct messages *stimuli);
