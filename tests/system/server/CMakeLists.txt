pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)

mcufarm_firmware(obedient BOARD stm32f4_discovery HEX SOURCES obedient.c)
mcufarm_firmware(obedient_microbit BOARD microbit SOURCES obedient.c)

# Takes the place of mcufarm-worker beside a copy of the broker.
add_executable(stand_in_worker stand_in.c stand_in_attempts.c stand_in_search.c)
target_link_libraries(stand_in_worker PRIVATE worker)

add_library(test_farm STATIC farm.c peer.c processes.c)
mcufarm_export_headers(test_farm tests/system/server)
target_link_libraries(test_farm PUBLIC test_support test_json_path proto_wire)
target_compile_definitions(test_farm PRIVATE "STAND_IN_WORKER=\"$<TARGET_FILE:stand_in_worker>\"")

foreach(name confinement connections console faults lifecycle runs state verbs wiring)
    mcufarm_test(server_${name} SOURCES test_${name}.c LIBRARIES test_farm PkgConfig::SECCOMP
                 FIRMWARE obedient obedient_microbit PROGRAMS mcufarm-broker stand_in_worker)
endforeach()
