/* A throw as in Dart: one jump takes the catcher's sp to a stub, and a second goes on to the handler.
 * The frames that it drops take KILOBYTES. */
#include "program.inc"
variables catcher_sp

caller main, catcher, probe

function catcher
    open_frame
    put_sp catcher_sp
    invoke thrower
    exit
.Lhandler:
    invoke buggy
    invoke after
    close_frame
    return
end catcher

function thrower
    open_frame
    .rept KILOBYTES
    grow 1024
    .endr
    invoke probe
    invoke switch_to_stub
    nop
end thrower

function switch_to_stub
    code_address T0, switch_to_handler
    get_sp catcher_sp
    goto_in T0
end switch_to_stub

function switch_to_handler
    code_address T0, .Lhandler
    goto_in T0
end switch_to_handler

caller after, probe
