mcufarm_firmware(run_loops_O0 BOARD stm32f4_discovery OPTIMIZE 0 SOURCES loops.c)
mcufarm_firmware(run_loops_O2 BOARD stm32f4_discovery OPTIMIZE 2 SOURCES loops.c)
mcufarm_test(run SOURCES test_run.c LIBRARIES test_harness FIRMWARE run_loops_O0 run_loops_O2)
mcufarm_test(code_memory SOURCES test_code_memory.c LIBRARIES test_harness)
