/* A function as assembly often has them: a label with no size. */
    .syntax unified
    .thumb
    .section .text.unsized_helper, "ax"
    .global unsized_helper
    .thumb_func
unsized_helper:
    movs r0, #1
    movs r1, #2
    bx lr
