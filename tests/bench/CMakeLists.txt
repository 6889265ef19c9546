# Each workload is built for the host, and for the chip.
# Without contraction into fused multiply-adds, both round alike and so give the same checksum.
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.c)
set(chip BOARD stm32f4_discovery LIBC newlib OPTIMIZE 2 OPTIONS -ffp-contract=off -fno-math-errno)
set(images "")
set(main firmware_main.c firmware_settings.c)
foreach(source IN LISTS workloads)
    get_filename_component(name "${source}" NAME_WE)
    mcufarm_firmware(bench_${name} ${chip} SOURCES ${main} "${source}"
                     DEFINES WORKLOAD=workload_${name} ROUNDS=workload_${name}.rounds)
    list(APPEND images bench_${name})
endforeach()

# A single round, for tests.
foreach(name bytecode dsp parse)
    mcufarm_firmware(bench_${name}_quick ${chip} SOURCES ${main} workloads/${name}.c
                     DEFINES WORKLOAD=workload_${name} ROUNDS=1)
endforeach()

foreach(board microbit nrf52840_dk stm32f4_discovery)
    mcufarm_firmware(bench_empty_${board} BOARD ${board} LIBC newlib SOURCES firmware_empty.c)
    mcufarm_firmware(bench_events_${board} BOARD ${board} OPTIMIZE 2
                     SOURCES firmware_events.c firmware_settings.c)
    list(APPEND images bench_empty_${board} bench_events_${board})
endforeach()

mcufarm_firmware(bench_hello BOARD stm32f4_discovery SOURCES firmware_hello.c)
mcufarm_firmware(bench_parser BOARD stm32f4_discovery OPTIMIZE 2 SOURCES firmware_parser.c)
list(APPEND images bench_hello bench_parser)

mcufarm_firmware(bench_spin ${chip} SOURCES ${main} workloads/hash.c
                 DEFINES WORKLOAD=workload_hash ROUNDS=UINT32_MAX)

# The example shell; and the same with all of newlib and its DWARF linked in, but not called.
set(examples "${PROJECT_SOURCE_DIR}/boards/examples")
set(sources stm32f4_discovery.c shell.c serial.c startup.c)
list(TRANSFORM sources PREPEND "${examples}/")
# The linker would take the test runtime's sections.ld for the examples' own.
file(READ "${examples}/stm32f4_discovery.ld" script)
string(REPLACE "INCLUDE sections.ld" "INCLUDE \"${examples}/sections.ld\"" script "${script}")
file(CONFIGURE OUTPUT shell.ld CONTENT "${script}" @ONLY)
set(shell CORE m4 NO_RUNTIME SOURCES ${sources} LINKER_SCRIPT "${CMAKE_CURRENT_BINARY_DIR}/shell.ld")
mcufarm_firmware(bench_shell ${shell})
mcufarm_firmware(bench_shell_large ${shell} LINK_OPTIONS
    -Wl,--no-gc-sections,--allow-multiple-definition,--unresolved-symbols=ignore-all
    -Wl,--whole-archive,-lc,-lm,--no-whole-archive)
list(APPEND images bench_spin bench_shell bench_shell_large)

add_library(bench_workloads STATIC workload.c ${workloads})
mcufarm_export_headers(bench_workloads tests/bench)
target_compile_options(bench_workloads PRIVATE -O2 -ffp-contract=off -fno-math-errno)
target_link_libraries(bench_workloads PUBLIC m)

add_executable(bench attempts.c chart.c churn.c density.c events.c fairness.c latency.c main.c
               report.c rewind.c runners.c server.c speed.c variant.c)
mcufarm_export_headers(bench tests/firmware/stm32)
target_link_libraries(bench PRIVATE bench_workloads mcufarm_static test_farm)
list(TRANSFORM images PREPEND firmware_)
add_dependencies(bench mcufarm mcufarm-broker mcufarm-worker ${images})

mcufarm_test(bench SOURCES test_bench.c LIBRARIES bench_workloads PROGRAMS bench libc_heap
             FIRMWARE bench_parse_quick libc_heap_newlib_m0_Os runtime_stm32f4_discovery)
mcufarm_test(footprint SOURCES test_footprint.c LIBRARIES test_farm
             PROGRAMS mcufarm-broker mcufarm-worker
             FIRMWARE obedient bench_shell bench_shell_large verdict_waits_Os)
mcufarm_test(caches SOURCES test_caches.c LIBRARIES test_harness FIRMWARE bench_bytecode_quick)
