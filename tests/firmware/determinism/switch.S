/* Switches between the threads of storm.c, in instructions that every Cortex-M has. */
    .syntax unified
    .text
    .global PendSV_Handler
    .thumb_func
PendSV_Handler:
    mrs r0, psp
#ifdef __ARM_FP
    tst lr, #0x10 /* clear if the thread has used the FPU */
    it eq
    vstmdbeq r0!, {s16-s31}
#endif
    subs r0, #36
    mov r1, r0
    mov r3, lr
    stmia r1!, {r3-r7}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    stmia r1!, {r4-r7}

    bl storm_switch

    mov r1, r0
    adds r0, #20
    ldmia r0!, {r4-r7}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    ldmia r1!, {r3-r7}
#ifdef __ARM_FP
    tst r3, #0x10
    it eq
    vldmiaeq r0!, {s16-s31}
#endif
    msr psp, r0
    bx r3
