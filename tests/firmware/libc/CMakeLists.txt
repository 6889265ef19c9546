# Portable programs, built for the host and for each core and optimisation level. The C libraries
# take turns, so that each meets every core and every level.
# Fused multiply-adds would round otherwise than the host does.
file(GLOB sources CONFIGURE_DEPENDS programs/*.c)
set(images "")
set(programs "")
set(libraries newlib picolibc)
foreach(source IN LISTS sources)
    get_filename_component(program "${source}" NAME_WE)
    add_executable(libc_${program} "${source}")
    target_compile_options(libc_${program} PRIVATE -ffp-contract=off)
    target_link_libraries(libc_${program} PRIVATE m)
    list(APPEND programs libc_${program})
    foreach(core m0 m3 m4f)
        foreach(level 0 s 3)
            list(REVERSE libraries)
            list(GET libraries 0 libc)
            set(name libc_${program}_${libc}_${core}_O${level})
            mcufarm_firmware(${name} SOURCES "${source}" LIBC ${libc} CORE ${core}
                             OPTIMIZE ${level} OPTIONS -ffp-contract=off)
            list(APPEND images ${name})
        endforeach()
    endforeach()
endforeach()

mcufarm_test(libc SOURCES test_libc.c LIBRARIES test_harness FIRMWARE ${images} PROGRAMS ${programs})
