/* Runs cases on Unicorn. */
#pragma once

#include "case.h"

struct reference;

struct reference *reference_create(enum instruction_set set);
void reference_destroy(struct reference *reference);
void reference_run(struct reference *reference, const struct cpu_case *c, struct case_state *end);
