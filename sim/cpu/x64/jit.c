#include "sim/cpu/x64/jit.h"
bool jit_is_supported(void)
{
    return false;
}
struct jit *jit_create(struct executor *x, const struct code_memory *code)
{
    (void)x;
    (void)code;
    return NULL;
}
void jit_destroy(struct jit *jit)
{
    (void)jit;
}
void jit_clear(struct jit *jit)
{
    (void)jit;
}
bool jit_run(struct jit *jit, struct ir_block *block)
{
    (void)jit;
    (void)block;
    return false;
}
