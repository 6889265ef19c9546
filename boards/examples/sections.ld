/* Where things go in a board's FLASH and RAM. */
ENTRY(reset_handler)

SECTIONS
{
    .text : {
        KEEP(*(.vectors.core))
        KEEP(*(.vectors.device))
        *(.text*)
        *(.rodata*)
    } > FLASH

    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    .data : ALIGN(4) {
        data_start = .;
        *(.data*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    data_image = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(4) {
        bss_start = .;
        *(.bss*)
        . = ALIGN(4);
        bss_end = .;
    } > RAM

    stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
