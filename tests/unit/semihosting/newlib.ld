/* Adds a vector table to the linker's own script. newlib's start-up code copies no data, so the
   rest lies in RAM. It asks the host for a stack, so the table's is a bad one. */
SECTIONS
{
    .vectors 0x08000000 : {
        LONG(0)
        LONG(_start | 1)
    }
}
INSERT AFTER .comment;
