/* The lines between a core and the devices around it, for device_send. They are declared here
 * because device models do not depend on sim/cpu. */
#pragma once

/* Inputs of cortex_m_core, for device_send. */
enum {
    CORTEX_M_INPUT_SYSTICK, /* makes SysTick pending */
    CORTEX_M_INPUT_NMI,     /* the level of its line */
    CORTEX_M_INPUT_EVENT,   /* sets the event register, which ends WFE */
    CORTEX_M_INPUT_STALL,   /* holds the core for `value` cycles, as a flash operation does */
};

/* The core sends each to one of the two devices that it is linked to, with 1 on entering the state
 * and 0 on leaving it. The second comes by device_notify. */
enum {
    CORTEX_M_OUTPUT_DEEP_SLEEP = 0x100,
    CORTEX_M_OUTPUT_SLEEP, /* of either depth */
};
