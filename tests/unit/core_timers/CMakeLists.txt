set(images "")
foreach(program systick cycle_counter polling at_rest)
    mcufarm_firmware(core_timers_${program} SOURCES ${program}.c BOARD stm32f4_discovery)
    list(APPEND images core_timers_${program})
endforeach()
mcufarm_firmware(core_timers_polling_nrf SOURCES polling.c BOARD nrf52840_dk)

mcufarm_test(core_timers SOURCES test_core_timers.c LIBRARIES test_harness
             FIRMWARE ${images} core_timers_polling_nrf)
