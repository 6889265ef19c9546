foreach(level 0 2)
    mcufarm_firmware(symbols_O${level} SOURCES program.c helper.S CORE m4 OPTIMIZE ${level})
endforeach()
mcufarm_firmware(symbols_dwarf4 SOURCES program.c helper.S CORE m0 OPTIONS -gdwarf-4)
mcufarm_firmware(symbols_compressed SOURCES program.c helper.S CORE m4 OPTIMIZE 2
                 LINK_OPTIONS -Wl,--compress-debug-sections=zlib)
mcufarm_firmware(symbols_split SOURCES program.c helper.S CORE m4 OPTIONS -gsplit-dwarf)
mcufarm_firmware(symbols_no_dwarf SOURCES program.c helper.S CORE m4 LINK_OPTIONS -Wl,-S)
mcufarm_firmware(symbols_stripped SOURCES program.c helper.S CORE m4 LINK_OPTIONS -s)
# The same code at address 0, where discarded functions seem to lie, and clear of it.
foreach(board nrf52840_dk stm32f4_discovery)
    mcufarm_firmware(symbols_${board} SOURCES program.c helper.S BOARD ${board} OPTIMIZE 0)
endforeach()

pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
mcufarm_test(symbols SOURCES test_symbols.c LIBRARIES sim_debug PkgConfig::SECCOMP
             FIRMWARE symbols_O0 symbols_O2 symbols_dwarf4 symbols_compressed symbols_split
                      symbols_no_dwarf symbols_stripped symbols_nrf52840_dk
                      symbols_stm32f4_discovery)
