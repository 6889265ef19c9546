mcufarm_package(PROTOBUF_C libprotobuf-c)
mcufarm_package(JANSSON jansson)
mcufarm_package(YAML yaml-0.1)
# Only its headers: proto/wire/tls.c loads the library when it is needed.
pkg_check_modules(OPENSSL REQUIRED libssl>=3)
find_program(PROTOC_C protoc-c REQUIRED)

# A library of the C bindings of proto/NAME.proto, whose header is "proto/NAME.pb-c.h".
function(mcufarm_schema target name)
    set(root "${CMAKE_CURRENT_BINARY_DIR}/${target}")
    set(outputs "${root}/proto/${name}.pb-c.c" "${root}/proto/${name}.pb-c.h")
    file(MAKE_DIRECTORY "${root}")
    add_custom_command(OUTPUT ${outputs}
                       COMMAND ${PROTOC_C} --c_out=${root} proto/${name}.proto
                       DEPENDS ${name}.proto mcufarm.proto
                       WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    add_library(${target} STATIC ${outputs})
    # It is tables and one-line wrappers, which take many seconds to optimise.
    target_compile_options(${target} PRIVATE -O0)
    target_include_directories(${target} SYSTEM PUBLIC "${root}")
    target_link_libraries(${target} PUBLIC PkgConfig::PROTOBUF_C ${ARGN})
endfunction()

mcufarm_schema(proto_schema mcufarm)
mcufarm_schema(proto_worker worker proto_schema)
mcufarm_schema(proto_gateway gateway proto_schema)
mcufarm_schema(proto_records records)
mcufarm_library(proto_wire proto/wire proto_schema PkgConfig::JANSSON)
target_include_directories(proto_wire SYSTEM PRIVATE ${OPENSSL_INCLUDE_DIRS})
mcufarm_library(proto_confine proto/confine)
mcufarm_library(proto_yaml proto/yaml proto_wire PkgConfig::YAML)

# proto/schema, with the schema's comments from the compiler's descriptor set.
mcufarm_schema(proto_descriptor_set comments/descriptor_set)
add_executable(schema_comments comments/main.c)
target_link_libraries(schema_comments PRIVATE proto_descriptor_set)
add_custom_command(OUTPUT schema_comments.c BYPRODUCTS mcufarm.descriptors
                   COMMAND ${PROTOC_C} --include_source_info --descriptor_set_out=mcufarm.descriptors
                           --proto_path=${CMAKE_CURRENT_SOURCE_DIR} mcufarm.proto
                   COMMAND schema_comments mcufarm.descriptors schema_comments.c
                   DEPENDS mcufarm.proto schema_comments VERBATIM)
mcufarm_library(proto_reflection proto/schema proto_wire)
target_sources(proto_reflection PRIVATE schema_comments.c)

add_subdirectory(client)
