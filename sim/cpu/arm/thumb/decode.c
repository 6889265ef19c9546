/* The Thumb encodings (ARMv7-M Architecture Reference Manual, A5 and A6). The first pattern that
 * matches decides; on a core that lacks what it needs, the instruction is undefined. */
#include "sim/cpu/arm/thumb/lift.h"

enum requirement {
    V6M = ARM_V6M,
    V7M = ARM_V7M,
    DSP = ARM_V7EM,
    FPU,
};

struct pattern {
    uint32_t mask;
    uint32_t value;
    enum requirement needs;
    lift_function *lift;
};

static const struct pattern narrow_patterns[] = {
    {0xf800, 0x1800, V6M, lift_add_subtract_16},
    {0xe000, 0x0000, V6M, lift_shift_immediate_16},
    {0xe000, 0x2000, V6M, lift_immediate_16},
    {0xfc00, 0x4000, V6M, lift_data_16},
    {0xff00, 0x4400, V6M, lift_add_high_16},
    {0xff00, 0x4500, V6M, lift_compare_high_16},
    {0xff00, 0x4600, V6M, lift_move_high_16},
    {0xff00, 0x4700, V6M, lift_branch_exchange_16},
    {0xf800, 0x4800, V6M, lift_load_literal_16},
    {0xf000, 0x5000, V6M, lift_memory_register_16},
    {0xe000, 0x6000, V6M, lift_memory_immediate_16},
    {0xf000, 0x8000, V6M, lift_memory_half_16},
    {0xf000, 0x9000, V6M, lift_memory_stack_16},
    {0xf000, 0xa000, V6M, lift_address_16},
    {0xff00, 0xb000, V6M, lift_adjust_sp_16},
    {0xf500, 0xb100, V7M, lift_compare_branch_16},
    {0xff00, 0xb200, V6M, lift_extend_16},
    {0xfe00, 0xb400, V6M, lift_push_16},
    {0xffe0, 0xb660, V6M, lift_cps_16},
    {0xffc0, 0xba80, V6M, lift_undefined},
    {0xff00, 0xba00, V6M, lift_reverse_16},
    {0xfe00, 0xbc00, V6M, lift_pop_16},
    {0xff00, 0xbe00, V6M, lift_breakpoint_16},
    {0xff0f, 0xbf00, V6M, lift_hint},
    {0xff00, 0xbf00, V7M, lift_if_then_16},
    {0xf000, 0xc000, V6M, lift_multiple_16},
    {0xff00, 0xde00, V6M, lift_undefined},
    {0xff00, 0xdf00, V6M, lift_svc_16},
    {0xf000, 0xd000, V6M, lift_branch_conditional_16},
    {0xf800, 0xe000, V6M, lift_branch_16},
    {0x0000, 0x0000, V6M, lift_undefined},
};

static const struct pattern wide_patterns[] = {
    /* Branches and system instructions */
    {0xf800d000, 0xf000d000, V6M, lift_branch},
    {0xf800d000, 0xf0009000, V7M, lift_branch},
    {0xffe0d000, 0xf3808000, V6M, lift_msr},
    {0xffe0d000, 0xf3e08000, V6M, lift_mrs},
    {0xfff0d700, 0xf3a08000, V7M, lift_hint},
    {0xfff0d0f0, 0xf3b08020, V7M, lift_clear_exclusive},
    {0xfff0d0e0, 0xf3b08040, V6M, lift_barrier},
    {0xfff0d0f0, 0xf3b08060, V6M, lift_barrier},
    {0xfb80d000, 0xf3808000, V6M, lift_undefined},
    {0xf800d000, 0xf0008000, V7M, lift_branch_conditional},

    /* Loads and stores */
    {0xfe000000, 0xf8000000, V7M, lift_memory_single},
    {0xffc00000, 0xe8800000, V7M, lift_multiple},
    {0xffc00000, 0xe9000000, V7M, lift_multiple},
    {0xfff00000, 0xe8400000, V7M, lift_store_exclusive},
    {0xfff00000, 0xe8500000, V7M, lift_load_exclusive},
    {0xfff000e0, 0xe8c00040, V7M, lift_store_exclusive},
    {0xfff000e0, 0xe8d00040, V7M, lift_load_exclusive},
    {0xfff000e0, 0xe8d00000, V7M, lift_table_branch},
    {0xff600000, 0xe8400000, V7M, lift_undefined},
    {0xfe400000, 0xe8400000, V7M, lift_memory_dual},

    /* Data processing with an immediate or a shifted register */
    {0xfff00010, 0xeac00000, DSP, lift_pack},
    {0xfe000000, 0xea000000, V7M, lift_data_shifted},
    {0xfa008000, 0xf0000000, V7M, lift_data_immediate},
    {0xfbf08000, 0xf2000000, V7M, lift_add_wide},
    {0xfbf08000, 0xf2a00000, V7M, lift_add_wide},
    {0xfbf08000, 0xf2400000, V7M, lift_move_wide},
    {0xfbf08000, 0xf2c00000, V7M, lift_move_top},
    {0xfb70f0c0, 0xf3200000, DSP, lift_saturate_pair},
    {0xfb508000, 0xf3000000, V7M, lift_saturate},
    {0xfb708000, 0xf3400000, V7M, lift_extract_field},
    {0xfbf08000, 0xf3600000, V7M, lift_insert_field},

    /* Data processing with registers */
    {0xff80f0f0, 0xfa00f000, V7M, lift_shift_register},
    {0xffaff080, 0xfa0ff080, V7M, lift_extend},
    {0xffa0f080, 0xfa00f080, DSP, lift_extend},
    {0xffe0f080, 0xfa20f080, DSP, lift_extend_pair},
    {0xff80f080, 0xfa80f000, DSP, lift_parallel},
    {0xfff0f0c0, 0xfa80f080, DSP, lift_saturating_add},
    {0xfff0f0c0, 0xfa90f080, V7M, lift_reverse},
    {0xfff0f0f0, 0xfaa0f080, DSP, lift_select},
    {0xfff0f0f0, 0xfab0f080, V7M, lift_count_zeros},

    /* Multiplication and division */
    {0xfff000e0, 0xfb000000, V7M, lift_multiply},
    {0xfff000c0, 0xfb100000, DSP, lift_multiply_halves},
    {0xfff000e0, 0xfb200000, DSP, lift_multiply_dual},
    {0xfff000e0, 0xfb300000, DSP, lift_multiply_word_half},
    {0xfff000e0, 0xfb400000, DSP, lift_multiply_dual},
    {0xfff000e0, 0xfb500000, DSP, lift_multiply_top},
    {0xfff000e0, 0xfb600000, DSP, lift_multiply_top},
    {0xfff000f0, 0xfb700000, DSP, lift_sum_of_differences},
    {0xff9000f0, 0xfb800000, V7M, lift_multiply_long},
    {0xffd000f0, 0xfb9000f0, V7M, lift_divide},
    {0xfff000c0, 0xfbc00080, DSP, lift_multiply_halves_long},
    {0xffe000e0, 0xfbc000c0, DSP, lift_multiply_dual_long},
    {0xfff000f0, 0xfbe00060, DSP, lift_multiply_add_add},

    /* FPv4-SP */
    {0xffb00f50, 0xeeb00a00, FPU, lift_float_move_immediate},
    {0xffbe0f50, 0xeeb00a40, FPU, lift_float_unary},
    {0xffbe0f50, 0xeeb20a40, FPU, lift_float_half},
    {0xffbe0f50, 0xeeb40a40, FPU, lift_float_compare},
    {0xffbf0f50, 0xeeb80a40, FPU, lift_float_from_integer},
    {0xffbe0f50, 0xeebc0a40, FPU, lift_float_to_integer},
    {0xffba0f50, 0xeeba0a40, FPU, lift_float_fixed},
    {0xffb00f10, 0xeeb00a00, FPU, lift_undefined},
    {0xffb00f50, 0xee800a40, FPU, lift_undefined},
    {0xff000f10, 0xee000a00, FPU, lift_float_arithmetic},
    {0xffe00f10, 0xee000a10, FPU, lift_float_move_core},
    {0xffc00ff0, 0xee000b10, FPU, lift_float_move_half},
    {0xffef0f10, 0xeee10a10, FPU, lift_float_status},
    {0xffe00ed0, 0xec400a10, FPU, lift_float_move_pair},
    {0xff200e00, 0xed000a00, FPU, lift_float_memory},
    {0xff800e00, 0xec800a00, FPU, lift_float_multiple},
    {0xffa00e00, 0xed200a00, FPU, lift_float_multiple},
    {0xec000e00, 0xec000a00, FPU, lift_undefined},
    {0xec000000, 0xec000000, V7M, lift_no_coprocessor},

    {0x00000000, 0x00000000, V6M, lift_undefined},
};

lift_function *thumb_decode(const struct cortex_m_config *config, uint32_t encoding, bool wide)
{
    const struct pattern *pattern = wide ? wide_patterns : narrow_patterns;
    while ((encoding & pattern->mask) != pattern->value) {
        pattern++;
    }
    if (pattern->needs == FPU) {
        return config->has_fpu ? pattern->lift : lift_no_coprocessor;
    }
    return (unsigned)config->architecture >= pattern->needs ? pattern->lift : lift_undefined;
}
