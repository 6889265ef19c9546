mcufarm_firmware(python_variables BOARD stm32f4_discovery SOURCES variables.c)

add_custom_target(test_python ALL)
add_dependencies(test_python mcufarm firmware_python_variables firmware_examples firmware_cli_moods
                 firmware_cli_bench firmware_image_bootloader firmware_image_application
                 firmware_parts_tilt)
add_test(NAME python COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" "${PROJECT_BINARY_DIR}")
set_tests_properties(python PROPERTIES TIMEOUT 600)

# Rewrites proto/python/mcufarm/messages.py from the schema.
add_custom_target(python_messages
    COMMAND /usr/bin/python3 "${PROJECT_SOURCE_DIR}/proto/python/generate.py" --protoc "${PROTOC_C}"
    VERBATIM)
