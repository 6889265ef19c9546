set(storm OPTIMIZE 2 SOURCES storm.c switch.S)
mcufarm_firmware(storm_microbit BOARD microbit ${storm} timers_nordic.c)
mcufarm_firmware(storm_nrf52840_dk BOARD nrf52840_dk ${storm} timers_nordic.c)
mcufarm_firmware(storm_stm32f4_discovery BOARD stm32f4_discovery ${storm} timers_systick.c
                 DEFINES HAS_TIM2)
mcufarm_firmware(storm_test_cortex_m3 BOARD test_cortex_m3 ${storm} timers_systick.c)
foreach(board microbit stm32f4_discovery)
    mcufarm_firmware(readings_${board} BOARD ${board} OPTIMIZE 2 SOURCES readings.c)
endforeach()

mcufarm_test(determinism SOURCES test_determinism.c test_readings.c LIBRARIES test_harness
             FIRMWARE storm_microbit storm_nrf52840_dk storm_stm32f4_discovery storm_test_cortex_m3
                      readings_microbit readings_stm32f4_discovery)
