set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(generated "${CMAKE_CURRENT_BINARY_DIR}")
add_custom_command(OUTPUT every_type.pb-c.c every_type.pb-c.h descriptors.bin
                   COMMAND ${PROTOC_C} -I${here} --c_out=. every_type.proto
                   COMMAND ${PROTOC_C} -I${here} -I${PROJECT_SOURCE_DIR}/proto
                           --descriptor_set_out=descriptors.bin every_type.proto mcufarm.proto
                   DEPENDS every_type.proto "${PROJECT_SOURCE_DIR}/proto/mcufarm.proto" VERBATIM)

mcufarm_test(json SOURCES test_json.c "${generated}/every_type.pb-c.c" LIBRARIES proto_wire)
target_include_directories(test_json SYSTEM PRIVATE "${generated}")
target_compile_definitions(test_json PRIVATE "DESCRIPTOR_SET=\"${generated}/descriptors.bin\"")
