/* The micro:bit's nRF51822, and QEMU's microbit. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
    RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 16K
}
INCLUDE sections.ld
