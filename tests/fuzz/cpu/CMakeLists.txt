pkg_check_modules(UNICORN REQUIRED IMPORTED_TARGET unicorn)

set(images "")
foreach(core m0 m3 m4f)
    mcufarm_firmware(random_handlers_${core} BOARD microbit CORE ${core}
                     SOURCES ${PROJECT_SOURCE_DIR}/tests/firmware/cpu/random_handlers.c)
    list(APPEND images random_handlers_${core})
endforeach()

mcufarm_test(cpu_random
    SOURCES test_cpu_random.c case.c cores.c encodings.c instruction.c noise.c operands.c
            program.c program_groups.c program_runs.c reference.c single.c subject.c
    LIBRARIES test_harness PkgConfig::UNICORN
    FIRMWARE ${images})
