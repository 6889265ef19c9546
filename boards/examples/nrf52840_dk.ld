/* The memories of the nRF52840. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1024K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}
INCLUDE sections.ld
