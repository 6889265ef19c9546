mcufarm_firmware(batch_commands BOARD stm32f4_discovery SOURCES commands.c OPTIMIZE 2)
mcufarm_test(batch SOURCES test_batch.c peer.c LIBRARIES test_harness worker FIRMWARE batch_commands)
mcufarm_export_headers(test_batch tests/unit/batch)
