mcufarm_test(mcp_table SOURCES test_table.c LIBRARIES broker_gateway)

# The others are scripts for Node. The target test_mcp builds what they run.
add_custom_target(test_mcp)
add_dependencies(test_mcp mcufarm mcufarm-gateway firmware_examples firmware_cli_moods)
foreach(name client protocol http tools keeping docs many)
    add_test(NAME mcp_${name} COMMAND node "${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.js")
    set_tests_properties(mcp_${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
        "TEST_BUILD_DIR=${PROJECT_BINARY_DIR};NODE_PATH=${PROJECT_SOURCE_DIR}/build-node/node_modules")
endforeach()
