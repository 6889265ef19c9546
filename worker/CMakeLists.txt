mcufarm_package(SECCOMP libseccomp)

file(GLOB sources CONFIGURE_DEPENDS *.[ch] attempts/*.[ch] confine/*.[ch] fuzz/*.[ch] verbs/*.[ch])
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(worker STATIC ${sources})
mcufarm_export_headers(worker worker)
target_link_libraries(worker PUBLIC proto_wire proto_worker boards sim_image sim_debug sim_trace
                                    proto_confine PkgConfig::SECCOMP)

add_executable(mcufarm-worker main.c)
target_link_libraries(mcufarm-worker PRIVATE worker)
mcufarm_link_statically(mcufarm-worker WITH_LIBC)
# Symbols are bound once, in the template, and their table is read-only in every worker.
target_link_options(mcufarm-worker PRIVATE LINKER:-z,now,-z,relro)
set_target_properties(mcufarm-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
