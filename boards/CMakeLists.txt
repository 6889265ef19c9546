# Not recursive: examples/ holds firmware.
file(GLOB sources CONFIGURE_DEPENDS *.[ch])
add_library(boards STATIC ${sources})
set_target_properties(boards PROPERTIES LINKER_LANGUAGE C)
mcufarm_export_headers(boards boards)
target_link_libraries(boards PUBLIC sim_core sim_cpu sim_devices)
