mcufarm_test(framing SOURCES test_framing.c LIBRARIES proto_wire)
