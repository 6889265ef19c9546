/* The STM32F407VG, the tests' Cortex-M3 board, and QEMU's netduinoplus2 and netduino2. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1024K
    RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 128K
}
INCLUDE sections.ld
