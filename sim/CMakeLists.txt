mcufarm_package(LIBELF libelf)
mcufarm_package(LIBDW libdw)
mcufarm_package(NETTLE nettle)
mcufarm_package(XXHASH libxxhash)

mcufarm_library(sim_core sim/core PkgConfig::XXHASH)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set_source_files_properties(core/hash_wide.c PROPERTIES COMPILE_OPTIONS "-mavx2;-O3")
endif()
mcufarm_library(sim_cpu sim/cpu sim_core)
mcufarm_library(sim_devices sim/devices sim_core PkgConfig::NETTLE)
mcufarm_library(sim_image sim/image sim_core PkgConfig::LIBELF)
mcufarm_library(sim_trace sim/trace sim_core)
mcufarm_library(sim_debug sim/debug sim_core PkgConfig::LIBELF PkgConfig::LIBDW)

# Merging neighbouring words into one vector access makes it wait for the narrow stores before it.
foreach(target sim_core sim_cpu)
    target_compile_options(${target} PRIVATE -fno-tree-slp-vectorize)
endforeach()

# A sanitized build without optimisation compiles in half the time. But tests live in these.
if(MCUFARM_SANITIZE)
    foreach(target sim_core sim_cpu sim_devices)
        target_compile_options(${target} PRIVATE -O1)
    endforeach()
endif()
