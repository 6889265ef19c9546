mcufarm_test(rewind SOURCES test_rewind.c LIBRARIES test_harness
             FIRMWARE cpu_code_microbit cpu_code_stm32f4_discovery cpu_mpu_stm32f4_discovery
                      cpu_reset_test_cortex_m3 cpu_faults_microbit cpu_fp_context_stm32f4_discovery
                      storm_nrf52840_dk stm32_flash stm32_dma_echo stm32_echo stm32_remap
                      stm32_watchdogs stm32_clocks stm32_no_transmitter stm32_pwm_capture
                      nordic_flash_nrf52840_dk nordic_uarte_echo_nrf52840_dk nordic_motion_microbit
                      nordic_uart_echo_microbit nordic_watchdog_microbit parts_tilt trace_rtt_moves
                      trace_rtt_echo pausing_coroutine)
