/* A program that a debugger loads into RAM. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x20010000, LENGTH = 64K
    RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 64K
}
INCLUDE sections.ld
