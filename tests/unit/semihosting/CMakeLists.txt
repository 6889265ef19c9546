# Each library with its own start-up code, which is what asks for the heap and the command line.
set(program SOURCES program.c BOARD stm32f4_discovery NO_RUNTIME)
set(in_ram -Wl,-Ttext-segment=0x20000000,-z,max-page-size=4096)
mcufarm_firmware(semihosting_newlib ${program} LIBC newlib LINKER_SCRIPT newlib.ld CORE m4
                 LINK_OPTIONS ${in_ram})
mcufarm_firmware(semihosting_nano ${program} LIBC newlib LINKER_SCRIPT newlib.ld CORE m0
                 OPTIONS --specs=nano.specs LINK_OPTIONS --specs=nano.specs ${in_ram})
mcufarm_firmware(semihosting_picolibc ${program} LIBC picolibc LINKER_SCRIPT picolibc_memory.ld
                 CORE m4f LINK_OPTIONS --crt0=semihost)

mcufarm_test(semihosting_libc SOURCES test_libc.c LIBRARIES test_harness
             FIRMWARE semihosting_newlib semihosting_nano semihosting_picolibc)
mcufarm_test(semihosting_calls SOURCES test_calls.c LIBRARIES test_harness)
