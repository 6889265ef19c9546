/* What the tests tell styles.c and feeds.c, in a second image of one byte. */
#pragma once

#define SETTING_ADDRESS 0x080e0000

/* Of the main loop. */
enum style {
    STYLE_SLEEPS,
    STYLE_POLLS_REGISTER,
    STYLE_COUNTS,
    STYLE_LATER_TICK,
    STYLE_IDLE_LINE,
    STYLE_BLINKS,
    STYLE_HANDLER_ONLY,
    STYLE_TASKS,
    STYLE_SEMIHOSTING,
    STYLE_EXITS,
    STYLE_RESETS_ON_FAULT,
    STYLES,
    /* These have no bug that an input reaches. */
    STYLE_DEAF = STYLES,
    STYLE_ONE_SHOT,
    /* It sleeps, after mistakes before and after its receiver is on. */
    STYLE_CARELESS,
};

enum way_in {
    WAY_IN_BUFFER,
    WAY_IN_PART,
    WAY_IN_PINS,
    WAY_IN_ANALOG,
};
