mcufarm_test(scheduler SOURCES test_scheduler.c LIBRARIES broker_server)
