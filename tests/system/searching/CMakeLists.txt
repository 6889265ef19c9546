mcufarm_test(searching_verbs SOURCES test_verbs.c test_corpus.c test_workers.c ../limits/limited.c
             LIBRARIES test_farm FIRMWARE obedient examples PROGRAMS mcufarm-broker stand_in_worker)

mcufarm_firmware(searching_gullible BOARD stm32f4_discovery SOURCES gullible.c HEX)
mcufarm_test(searching_commands SOURCES test_commands.c LIBRARIES cli_support
             FIRMWARE searching_gullible PROGRAMS mcufarm)
