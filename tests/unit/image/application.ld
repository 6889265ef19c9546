/* An STM32F407 application that leaves the first sector to a bootloader. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x08004000, LENGTH = 1008K
    RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 128K
}
INCLUDE sections.ld
