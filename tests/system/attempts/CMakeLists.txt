mcufarm_firmware(racer BOARD stm32f4_discovery SOURCES racer.c)
mcufarm_firmware(racer_fixed BOARD stm32f4_discovery SOURCES racer.c DEFINES FIXED)

mcufarm_test(attempts_results SOURCES test_results.c batches.c LIBRARIES test_farm
             FIRMWARE obedient racer racer_fixed PROGRAMS mcufarm-broker)
mcufarm_test(attempts_limits SOURCES test_limits.c batches.c ../limits/limited.c LIBRARIES test_farm
             FIRMWARE obedient PROGRAMS mcufarm-broker stand_in_worker)
mcufarm_test(attempts_command SOURCES test_command.c LIBRARIES cli_support PROGRAMS mcufarm
             FIRMWARE obedient racer racer_fixed)
