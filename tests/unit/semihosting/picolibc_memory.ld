/* The STM32F407's memories, for picolibc's own script. */
__flash = 0x08000000;
__flash_size = 1024K;
__ram = 0x20000000;
__ram_size = 128K;
INCLUDE picolibc.ld
