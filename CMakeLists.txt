cmake_minimum_required(VERSION 3.20)
project(mcufarm VERSION 0.1.0 LANGUAGES C)

option(MCUFARM_TESTS "Build the tests and benchmarks (needs the packages of tests/run)" OFF)
option(MCUFARM_WERROR "Treat warnings as errors" OFF)
option(MCUFARM_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MCUFARM_FUZZ "Build for libFuzzer, with clang and the sanitizers (see tests/fuzz/run)" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
# Assertions stay on in every build: a worker that trips one costs only its own session.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
                    -Wvla -fno-semantic-interposition)
if(MCUFARM_WERROR)
    add_compile_options(-Werror)
endif()
if(MCUFARM_FUZZ)
    set(MCUFARM_SANITIZE ON)
    # Warnings are for the plain build, with its own compiler, to give.
    add_compile_options(-w -fsanitize-coverage=inline-8bit-counters,pc-table)
endif()
if(MCUFARM_SANITIZE)
    add_compile_definitions(MCUFARM_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
    # The sanitizers' tables are full of addresses, and relocating them is a fifth of each start.
    string(APPEND CMAKE_EXE_LINKER_FLAGS " -no-pie")
else()
    include(CheckPIESupported)
    check_pie_supported()
endif()

find_package(PkgConfig REQUIRED)
include(deploy/static.cmake)

# Lets TARGET, and whatever links it, include the headers of FOLDER by their path from the top
# ("sim/core/machine.h"). The top itself is on no include path, so including a header of a
# folder that a target may not use is a compile error.
function(mcufarm_export_headers target folder)
    set(root "${PROJECT_BINARY_DIR}/include/${target}")
    get_filename_component(parent "${root}/${folder}" DIRECTORY)
    file(MAKE_DIRECTORY "${parent}")
    file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${root}/${folder}" SYMBOLIC)
    target_include_directories(${target} PUBLIC "${root}")
endfunction()

# A static library of every C file below FOLDER (a path from the top), which may use the
# libraries named after it.
function(mcufarm_library target folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${folder}/*.[ch]")
    add_library(${target} STATIC ${sources})
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
    mcufarm_export_headers(${target} ${folder})
    target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()

add_subdirectory(proto)
add_subdirectory(sim)
add_subdirectory(boards)
add_subdirectory(worker)
add_subdirectory(broker)
if(MCUFARM_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
