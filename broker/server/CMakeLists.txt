mcufarm_package(LIBEVENT libevent_core)
mcufarm_package(NETTLE nettle)
mcufarm_package(STORE sqlite3 libzstd)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.[ch])
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(broker_server STATIC ${sources})
mcufarm_export_headers(broker_server broker/server)
target_link_libraries(broker_server PUBLIC proto_wire proto_worker proto_records proto_yaml
                                           PkgConfig::LIBEVENT PkgConfig::NETTLE PkgConfig::STORE
                                           proto_gateway Threads::Threads)
target_compile_definitions(broker_server PRIVATE MCUFARM_VERSION="${PROJECT_VERSION}")

add_executable(mcufarm-broker main.c)
target_link_libraries(mcufarm-broker PRIVATE broker_server)
mcufarm_link_statically(mcufarm-broker)
target_link_options(mcufarm-broker PRIVATE LINKER:--as-needed,-z,now,-z,relro)
set_target_properties(mcufarm-broker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(mcufarm-broker mcufarm-worker)
