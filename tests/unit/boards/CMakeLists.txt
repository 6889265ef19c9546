mcufarm_test(board_tables SOURCES test_tables.c LIBRARIES test_harness)
