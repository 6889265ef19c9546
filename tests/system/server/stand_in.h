/* What a stand-in worker does. A session's seed chooses. */
#pragma once

_Noreturn void pretend_to_attempt(void);

enum behaviour {
    BEHAVE, /* as the real worker */
    CRASH_IN_CREATE,
    PRETEND_TO_ATTEMPT, /* as stand_in_attempts.c says */

    /* At the first command after the creation. */
    CRASH,
    EXIT,
    FAIL_ASSERTION,
    HANG,
    STOP_IN_MID_FRAME,
    SEND_GARBAGE,
    SEND_OVERSIZED,
    SEND_TOO_MANY_PARTS,
    SEND_ENDLESS_WAVEFORM,
    SEND_WRONG_KIND,
    SEND_NO_STATUS,
    SEND_TWO_REPLIES,
    SPEAK_UNASKED,
    ANSWER_WRONG_VERB,
    REFUSE_ODDLY,
    ASK_FOR_HUGE_SNAPSHOT,
    KEEP_SNAPSHOT_MAPPED,
    IGNORE_CANCEL,
    SPIN_AFTER_REPLY,
    GROW_AFTER_REPLY,
    GROW_IN_RUN,     /* by a MiB in each quantum */
    GROW_AND_ANSWER, /* by 32 MiB */
    LIE_ABOUT_TIME,

    /* At that command too. One that survives refuses it with "survived: " and how the call went. */
    TRY_OPEN,
    TRY_SOCKET,
    TRY_FORK,
    TRY_EXECUTE,
    TRY_SIGNAL,
    TRY_TRACE,
    TRY_MAP_EXECUTABLE,
    TRY_MAKE_EXECUTABLE,
    TRY_UNCOUNTED_MEMORY,
    TRY_READLINK,
    TRY_SYSINFO,
    TRY_COPY_CODE_MAPPING,
    TRY_WRITE_IMAGE,
    TRY_MUCH_MEMORY,
    TRY_SOME_MEMORY,

    PRETEND_TO_SEARCH = 100, /* as stand_in_search.c says */
};

_Noreturn void pretend_to_search(void);
