# Each workload is built for the host, and for the chip at full scale and for a single round.
# Without contraction into fused multiply-adds, both round alike and so give the same checksum.
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.c)
set(chip BOARD stm32f4_discovery LIBC newlib OPTIMIZE 2 OPTIONS -ffp-contract=off -fno-math-errno)
set(images bench_empty)
mcufarm_firmware(bench_empty ${chip} SOURCES firmware_empty.c)
foreach(source IN LISTS workloads)
    get_filename_component(name "${source}" NAME_WE)
    mcufarm_firmware(bench_${name} ${chip} SOURCES firmware_main.c "${source}"
                     DEFINES WORKLOAD=workload_${name} ROUNDS=workload_${name}.rounds)
    mcufarm_firmware(bench_${name}_quick ${chip} SOURCES firmware_main.c "${source}"
                     DEFINES WORKLOAD=workload_${name} ROUNDS=1)
    list(APPEND images bench_${name} bench_${name}_quick)
endforeach()

add_library(bench_workloads STATIC ${workloads})
mcufarm_export_headers(bench_workloads tests/bench)
target_compile_options(bench_workloads PRIVATE -O2 -ffp-contract=off -fno-math-errno)
target_link_libraries(bench_workloads PUBLIC m)
