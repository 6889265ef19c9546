mcufarm_firmware(cli_moods BOARD stm32f4_discovery SOURCES moods.c HEX)
mcufarm_firmware(cli_bench BOARD stm32f4_discovery SOURCES bench.c)

# The examples are built as their documentation says. make cannot take a path with spaces, which a
# relative one is less likely to have.
set(examples "${PROJECT_SOURCE_DIR}/boards/examples")
if(MCUFARM_FIRMWARE_FROM)
    add_custom_target(firmware_examples)
else()
    file(RELATIVE_PATH out "${examples}" "${FIRMWARE_DIR}/examples")
    add_custom_target(firmware_examples COMMAND make --silent -C "${examples}" "OUT=${out}" VERBATIM)
    file(GLOB sources CONFIGURE_DEPENDS "${examples}/*.c")
    foreach(source IN LISTS sources)
        firmware_note_command("${source}" none -std=c17 -mcpu=cortex-m4 -mthumb -ffreestanding)
    endforeach()
endif()

add_library(cli_support STATIC support.c)
mcufarm_export_headers(cli_support tests/system/cli)
target_link_libraries(cli_support PUBLIC test_support test_json_path proto_wire)

foreach(name usage run session interactive firmware determinism manual)
    mcufarm_test(cli_${name} SOURCES test_${name}.c LIBRARIES cli_support broker_cli
                 FIRMWARE cli_moods examples nordic_ecb_nrf52840_dk PROGRAMS mcufarm)
endforeach()
add_dependencies(test_cli_manual mcufarm_shared)
foreach(name wires parts reflash)
    mcufarm_test(cli_${name} SOURCES test_${name}.c LIBRARIES cli_support PROGRAMS mcufarm
                 FIRMWARE cli_bench cli_moods image_bootloader image_application image_nordic)
endforeach()

mcufarm_firmware(cli_inbox BOARD nrf52840_dk SOURCES inbox.c)
mcufarm_test(cli_feeds SOURCES test_feeds.c LIBRARIES cli_support PROGRAMS mcufarm
             FIRMWARE cli_bench cli_inbox examples nordic_spim_nrf52840_dk nordic_twim_nrf52840_dk
                      parts_tilt wiring_by_hand)
