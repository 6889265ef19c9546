/* The tests of test_readings.c, which share the program of test_determinism.c. */
#pragma once

void repeated_reads_are_the_models(void **state);
void a_recorder_and_a_watchpoint_see_every_read(void **state);
void reads_do_not_depend_on_slicing(void **state);
