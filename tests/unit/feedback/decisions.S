/* Branches and comparisons whose counts and operands test_feedback.c knows. */
    .syntax unified
    .thumb
    .text

    .macro place name
    .global \name
    .type \name, %function
\name:
    .endm

place main
    movw r4, #600
1:  ldr r0, =leaf
place call
    blx r0
place repeated
    cmp r0, #1
place counting_down
    subs r4, #1
place loop
    bne 1b

    ldr r0, =0x12345678
    ldr r1, =0x00abcdef
    adds r2, r0, r1
place shifted
    cmp r0, r1, lsl #8
place negative
    cmn r0, #5
place exclusive_or
    eors r2, r0, r1
    beq .
place difference
    sub r2, r0, #0x4100
    clz r2, r2
place zero
    cbz r0, 2f
    nop
2:  ldr r1, =flag
3:  ldr r0, [r1]
    cmp r0, #0
place waiting
    beq 3b
    b .

place leaf
    bx lr

    .bss
    .balign 4
flag:
    .space 4
