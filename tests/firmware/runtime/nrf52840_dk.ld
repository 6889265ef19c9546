/* The nRF52840, and QEMU's mps2-an386. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1024K
    RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 256K
}
INCLUDE sections.ld
