mcufarm_firmware(run_loops_O0 BOARD stm32f4_discovery OPTIMIZE 0 SOURCES loops.c)
mcufarm_firmware(run_loops_O2 BOARD stm32f4_discovery OPTIMIZE 2 SOURCES loops.c)
mcufarm_firmware(run_refreshes_stm32 BOARD stm32f4_discovery SOURCES refreshes.c)
mcufarm_firmware(run_refreshes_nordic BOARD microbit SOURCES refreshes.c DEFINES NORDIC)
mcufarm_test(run SOURCES test_run.c LIBRARIES test_harness
  FIRMWARE run_loops_O0 run_loops_O2 run_refreshes_stm32 run_refreshes_nordic)
mcufarm_test(code_memory SOURCES test_code_memory.c LIBRARIES test_harness)
