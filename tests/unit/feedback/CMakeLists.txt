mcufarm_firmware(feedback_decisions BOARD stm32f4_discovery SOURCES decisions.S)
mcufarm_test(feedback SOURCES test_feedback.c LIBRARIES test_harness
             FIRMWARE feedback_decisions bench_bytecode_quick bench_parse_quick)
