# Every folder below this one that has a CMakeLists.txt is added. See docs/testing.md.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
include(cmake/firmware.cmake)

# With so many programs, linking is a fifth of the build. The product keeps the system's linker.
include(CheckLinkerFlag)
set(test_linker "")
foreach(linker gold lld)
    check_linker_flag(C -fuse-ld=${linker} has_linker_${linker})
    if(has_linker_${linker})
        set(test_linker -fuse-ld=${linker})
    endif()
endforeach()

# These start first, so that no core is left with one of them at the end.
set(longest_tests cpu_random determinism device_traffic libc mistakes)

# mcufarm_test(NAME SOURCES file... [LIBRARIES target...] [FIRMWARE name...] [PROGRAMS target...]
#              [TIMEOUT seconds])
#
# A cmocka program, which is the target test_NAME and the CTest test NAME. Building it also builds
# the firmware and the programs that it runs.
function(mcufarm_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "SOURCES;LIBRARIES;FIRMWARE;PROGRAMS")
    if(arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "mcufarm_test(${name}): unknown arguments ${arg_UNPARSED_ARGUMENTS}")
    endif()
    if(NOT arg_TIMEOUT)
        set(arg_TIMEOUT 300)
    endif()
    add_executable(test_${name} ${arg_SOURCES})
    target_link_libraries(test_${name} PRIVATE ${arg_LIBRARIES} test_support)
    target_compile_options(test_${name} PRIVATE -O0) # compiling a test takes longer than running it
    target_link_options(test_${name} PRIVATE ${test_linker})
    list(TRANSFORM arg_FIRMWARE PREPEND firmware_)
    foreach(dependency IN LISTS arg_FIRMWARE arg_PROGRAMS)
        add_dependencies(test_${name} ${dependency})
    endforeach()
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT ${arg_TIMEOUT})
    if(name IN_LIST longest_tests)
        set_tests_properties(${name} PROPERTIES COST 100)
    endif()
endfunction()

file(GLOB_RECURSE lists CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CMakeLists.txt)
list(REMOVE_ITEM lists CMakeLists.txt)
foreach(list IN LISTS lists)
    get_filename_component(folder "${list}" DIRECTORY)
    add_subdirectory("${folder}")
endforeach()

if(NOT MCUFARM_FIRMWARE_FROM)
    mcufarm_write_firmware_commands()
endif()
