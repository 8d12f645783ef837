/* The memory of ARM's MPS2 board, which QEMU models. */
MEMORY {
    FLASH (rx) : ORIGIN = 0, LENGTH = 256K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}
ENTRY(reset)
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } >FLASH
    .ARM.extab : { *(.ARM.extab*) } >FLASH
    .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } >FLASH
    .data : ALIGN(4) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } >RAM AT>FLASH
    data_in_flash = LOADADDR(.data);
    .bss : { *(.bss*) } >RAM
    stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
