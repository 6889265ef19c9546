# libFuzzer's targets: see docs/fuzzing-the-farm.md. The seeds come from the plain build. The
# programs link only with MCUFARM_FUZZ, but every build knows their files, for clang-tidy.
add_executable(fuzz_simulator EXCLUDE_FROM_ALL driver.c guest_code.c images.c machines.c
                                               snapshots.c)
target_link_libraries(fuzz_simulator PRIVATE test_harness worker)

add_executable(fuzz_broker EXCLUDE_FROM_ALL driver.c export_file.c frames.c messages.c serving.c
                                            tampering.c worker_replies.c)
target_link_libraries(fuzz_broker PRIVATE broker_server test_support)
target_link_options(fuzz_broker PRIVATE LINKER:--wrap=wire_reader_next)

foreach(program fuzz_simulator fuzz_broker)
    target_link_options(${program} PRIVATE -fsanitize=fuzzer ${test_linker})
    set_target_properties(${program} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libfuzzer")
endforeach()

# Comparisons are traced where they guard a format. In the engines and devices they only cost time.
if(MCUFARM_FUZZ)
    foreach(library proto_wire sim_image sim_debug broker_server)
        target_compile_options(${library} PRIVATE -fsanitize-coverage=trace-cmp)
    endforeach()
endif()

# seed_from(ROLE BOARD firmware...)
macro(seed_from role board)
    foreach(name ${ARGN})
        list(APPEND seed_arguments ${role}:${board}:${name})
        list(APPEND seed_firmware firmware_${name})
    endforeach()
endmacro()

seed_from(image stm32f4_discovery image_plain image_application image_in_ram image_options
          calls_O2 calls_m0 calls_compressed calls_exidx calls_eh_frame calls_unclocked
          data_O2 data_dwarf2 data_dwarf4 data_lto)
seed_from(image nrf52840_dk image_nordic image_uicr)
seed_from(image microbit trace_rtt_m0)
seed_from(flash stm32f4_discovery image_plain)
seed_from(flash nrf52840_dk image_nordic)
seed_from(flash microbit trace_rtt_m0)
seed_from(driver stm32f4_discovery tracing_f407 bench_dsp_quick trace_itm trace_rtt
          cpu_mpu_stm32f4_discovery cpu_fp_context_stm32f4_discovery storm_stm32f4_discovery)
seed_from(driver nrf52840_dk tracing_nrf52840 nordic_pwm_nrf52840_dk nordic_saadc_nrf52840_dk
          nordic_ppi_nrf52840_dk nordic_uarte_echo_nrf52840_dk)
seed_from(driver microbit nordic_motion_microbit nordic_timer_microbit nordic_flash_microbit
          storm_microbit)

add_executable(make_seeds EXCLUDE_FROM_ALL make_seeds.c messages.c seeds_broker.c)
target_link_libraries(make_seeds PRIVATE test_harness broker_server)
set(seeds "${PROJECT_BINARY_DIR}/fuzz-seeds")
add_custom_target(fuzz_seeds
    COMMAND "${CMAKE_COMMAND}" -E rm -rf "${seeds}"
    COMMAND make_seeds "${seeds}" ${seed_arguments}
    VERBATIM)
add_dependencies(fuzz_seeds ${seed_firmware})
