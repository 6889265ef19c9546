mcufarm_test(float32 SOURCES test_float32.c LIBRARIES sim_cpu m)
# The host's arithmetic is the reference, so the compiler must leave it to the run.
target_compile_options(test_float32 PRIVATE -frounding-math -ffp-contract=off)

mcufarm_test(float32_arm SOURCES test_float32_arm.c LIBRARIES sim_cpu m)
