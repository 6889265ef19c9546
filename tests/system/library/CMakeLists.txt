# The manual's example, with the shared library.
add_executable(library_example example.c)
target_link_libraries(library_example PRIVATE mcufarm_shared)

# The same, as another release would have built it: most messages have one more field at their
# start, so that their structs are laid out differently from the library's.
set(schema "${PROJECT_SOURCE_DIR}/proto/mcufarm.proto")
set(other "${CMAKE_CURRENT_BINARY_DIR}/other")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${schema}")
file(READ "${schema}" text)
string(REGEX REPLACE "(\nmessage [A-Za-z]+ {\n)" "\\1  string added_later = 9999;\n" text "${text}")
file(CONFIGURE OUTPUT "${other}/proto/mcufarm.proto" CONTENT "${text}" @ONLY)
configure_file("${PROJECT_SOURCE_DIR}/proto/client/mcufarm.h" "${other}/mcufarm.h" COPYONLY)
add_custom_command(OUTPUT "${other}/proto/mcufarm.pb-c.c" "${other}/proto/mcufarm.pb-c.h"
                   COMMAND ${PROTOC_C} --c_out=. proto/mcufarm.proto
                   DEPENDS "${other}/proto/mcufarm.proto" WORKING_DIRECTORY "${other}")
add_executable(library_example_other example.c "${other}/proto/mcufarm.pb-c.c")
target_include_directories(library_example_other BEFORE PRIVATE "${other}")
target_link_libraries(library_example_other PRIVATE mcufarm_shared)
target_compile_options(library_example_other PRIVATE -O0 -Wno-missing-braces) # generated code
set_target_properties(library_example_other PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# With the shared library, every message crosses from one copy of the schema to another.
mcufarm_test(library SOURCES test_library.c LIBRARIES mcufarm_shared FIRMWARE cli_moods cli_bench
             PROGRAMS mcufarm-broker mcufarm_static library_example library_example_other)
mcufarm_test(library_peers SOURCES test_peers.c LIBRARIES mcufarm_static proto_wire)
