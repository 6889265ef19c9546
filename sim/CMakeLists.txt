pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

mcufarm_library(sim_core sim/core PkgConfig::XXHASH)
mcufarm_library(sim_cpu sim/cpu sim_core)
mcufarm_library(sim_devices sim/devices sim_core)
mcufarm_library(sim_image sim/image sim_core PkgConfig::LIBELF)
mcufarm_library(sim_debug sim/debug sim_core PkgConfig::LIBELF PkgConfig::LIBDW)
