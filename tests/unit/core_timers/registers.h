/* The addresses and bits of SysTick, the DWT and the debug registers, for firmware and its test. */
#pragma once

#define SYST_CSR 0xe000e010
#define SYST_RVR 0xe000e014
#define SYST_CVR 0xe000e018
#define SYST_CALIB 0xe000e01c
#define ICSR 0xe000ed04
#define AIRCR 0xe000ed0c
#define DHCSR 0xe000edf0
#define DEMCR 0xe000edfc
#define DWT_CTRL 0xe0001000
#define DWT_CYCCNT 0xe0001004
#define DWT_COMP0 0xe0001020
#define DWT_LAR 0xe0001fb0

enum {
    CSR_ENABLE = 1 << 0,
    CSR_TICKINT = 1 << 1,
    CSR_CORE_CLOCK = 1 << 2,
    CSR_COUNTFLAG = 1 << 16,
    ICSR_PENDSTCLR = 1 << 25,
    ICSR_PENDSTSET = 1 << 26,
    AIRCR_SYSTEM_RESET = 0x05fa0004,
    DHCSR_C_DEBUGEN = 1 << 0,
    DHCSR_S_RESET_ST = 1 << 25,
    DEMCR_TRCENA = 1 << 24,
    CTRL_CYCCNTENA = 1 << 0,
};
