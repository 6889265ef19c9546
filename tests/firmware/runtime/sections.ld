/* The layout of test firmware, for a script that has defined the regions FLASH and RAM. */
ENTRY(Reset_Handler)

SECTIONS
{
    .text : {
        KEEP(*(.vectors))
        *(.text .text.*)
        *(.rodata .rodata.*)
        . = ALIGN(4);
        runtime_constructors_start = .;
        KEEP(*(SORT(.init_array.*) .init_array))
        runtime_constructors_end = .;
        __fini_array_start = .; /* for the C libraries' exit */
        KEEP(*(.fini_array*))
        __fini_array_end = .;
    } > FLASH

    .ARM.exidx : {
        __exidx_start = .;
        *(.ARM.exidx*)
        __exidx_end = .;
    } > FLASH

    /* The one thread's local storage, where picolibc keeps errno, is used where it lies: at the
       end of the data and the start of the zeroed part. */
    .data : ALIGN(8) {
        runtime_data_start = .;
        *(.data .data.* .ram_code)
        . = ALIGN(8);
    } > RAM AT > FLASH
    runtime_data_source = LOADADDR(.data);

    .tdata : ALIGN(8) {
        runtime_thread_storage = .;
        *(.tdata .tdata.*)
        . = ALIGN(8);
        runtime_data_end = .;
    } > RAM AT > FLASH

    .tbss (NOLOAD) : {
        *(.tbss .tbss.*)
    } > RAM
    __arm32_tls_tcb_offset = 8;

    .bss (NOLOAD) : {
        . += SIZEOF(.tbss); /* which the linker gives no addresses of its own */
        *(.bss .bss.* COMMON)
        . = ALIGN(8);
        runtime_zeroed_end = .;
    } > RAM AT > RAM

    .noinit (NOLOAD) : {
        *(.noinit .noinit.*)
        . = ALIGN(8);
        end = .;          /* newlib's heap */
        __heap_start = .; /* picolibc's */
    } > RAM

    runtime_stack_top = ORIGIN(RAM) + LENGTH(RAM);
    __heap_end = runtime_stack_top - 4K;
}
