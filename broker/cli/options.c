/* The names and the help of the options. */
#include "broker/cli/options.h"

#include <stddef.h>

const struct option_descriptor option_descriptors[OPTIONS_END] = {
    [OPTION_BOARD] = {"board", "BOARD", "the board to simulate; `mcufarm boards` lists them"},
    [OPTION_FROM] = {"from", "SNAPSHOT", "start from a snapshot instead of images and a board"},
    [OPTION_ENGINE] = {"engine", "jit|interpreter", "the JIT is the default where there is one"},
    [OPTION_LENIENT] = {"lenient", NULL,
                        "let gated clocks and unrouted pins work; the findings stay, as warnings"},
    [OPTION_SEED] = {"seed", "N", "the seed of the random-number peripherals; 0 by default"},
    [OPTION_COUNT] = {"count", "N", "how many forks to make; 1 by default"},
    [OPTION_LABEL] = {"label", "KEY=VALUE", "a label for the session; may be repeated",
                      .repeats = true, .is_text = true},
    [OPTION_FOR] = {"for", "DURATION",
                    "virtual time to run (137us, 500ms, 1.5s); without it, until the machine is "
                    "at rest, 10s at most"},
    [OPTION_UNTIL] = {"until", "TEXT", "stop once this run's console output contains TEXT",
                      .is_text = true},
    [OPTION_STEPS] = {"steps", "N", "stop after N instructions"},
    [OPTION_STOP_ON_FAULT] = {"stop-on-fault", NULL,
                              "stop at the first fault, even one that the firmware would handle"},
    [OPTION_INPUT] = {"input", "FILE",
                      "bytes for the console UART; - is standard input, which on a terminal is an "
                      "interactive console, paced to real time, that Ctrl-] leaves"},
    [OPTION_INPUT_PACE] = {"input-pace", "ready|line",
                           "send each byte once the receiver can take it (the default), or all "
                           "back to back"},
    [OPTION_UART] = {"uart", "NAME",
                     "the console UART; by default the one that last transmitted, else the first "
                     "with its receiver on"},
    [OPTION_AFTER] = {"after", "TEXT", "hold the input until the console has shown TEXT",
                      .is_text = true},
    [OPTION_POWER_CYCLE] = {"power-cycle", NULL, "a power-on reset, which loses RAM"},
    [OPTION_RAW] = {"raw", NULL, "put out the bytes themselves"},
    [OPTION_WRITE] = {"write", "HEX", "write these bytes, given as pairs of hexadecimal digits"},
    [OPTION_LISTEN] = {"listen", "unix:PATH", "a socket to listen on; may be repeated",
                       .repeats = true},
    [OPTION_DATA] = {"data", "DIR", "the server's own folder"},
    [OPTION_CORES] = {"cores", "N", "how many runs proceed at once; by default, the usable cores"},
    [OPTION_WORKER_TIMEOUT_MS] = {"worker-timeout-ms", "N",
                                  "end a worker that takes longer over one step; 10000 by default"},
    [OPTION_JSON] = {"json", NULL, "print the result, or the error, as one JSON object"},
    [OPTION_CONNECT] = {"connect", "URL", "the server, as unix:PATH; by default $MCUFARM_URL"},
    [OPTION_HELP] = {"help", NULL, "show this help"},
    [OPTION_VERSION] = {"version", NULL, "show the version"},
};
