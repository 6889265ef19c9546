/* What the debug registers and the DWT share. */
#pragma once

/* Inputs of cortex_m_dwt, for device_send. */
enum {
    DWT_INPUT_TRACE_ENABLE /* the level of DEMCR.TRCENA */
};
