//! A Rust plug-in that follows frame pointers. It declares as much of walker.h as it uses.
//!
//!     rustc --edition 2021 -O --crate-type cdylib fp_plugin.rs -o fp_plugin.so
//!     walkcheck run --walker ./fp_plugin.so --expect-as fp
#![allow(dead_code)]

use std::ffi::c_void;
use std::os::raw::c_char;
use std::ptr::null;

const WALKER_ABI: u32 = 1;
const OPEN_READY: u32 = 0;
const OPEN_NOT_APPLICABLE: u32 = 1;
const WALK_DONE: u32 = 0;
const WALK_HUNG: u32 = 3;
const X86_AND_ARM: [u32; 4] = [3, 62, 40, 183];

// These five are only reached through pointers, so their later members can be left out.
#[repr(C)]
struct Target {
    size: u32,
    word_size: u32,
    name: *const c_char,
    elf_machine: u32,
    big_endian: u32,
    sp: i32,
    fp: i32,
    link: i32,
    cfa_offset: i32,
    code_mask: u64,
}

#[repr(C)]
struct Host {
    size: u32,
    reg: unsafe extern "C" fn(*mut Snapshot, i32, *mut u64) -> bool,
    read: unsafe extern "C" fn(*mut Snapshot, u64, *mut c_void, usize) -> bool,
    read_word: unsafe extern "C" fn(*mut Snapshot, u64, *mut u64) -> bool,
}

#[repr(C)]
struct Snapshot {
    size: u32,
    flags: u32,
    host: *const Host,
    target: *const Target,
    pc: u64,
}

#[repr(C)]
struct Walk {
    frames: *mut Frame,
    count: u32,
    capacity: u32,
}

#[repr(C)]
struct Setup {
    size: u32,
    target: *const Target,
    runtime: *const c_char,
    options: *const c_char,
    data: *const c_void,
    reason: *const c_char,
}

#[repr(C)]
#[derive(Default)]
struct Frame {
    pc: u64,
    flags: u32,
    known: u32,
    sp: u64,
    value: u64,
    saved: [u64; 20],
}

#[repr(C)]
pub struct Walker {
    abi: u32,
    size: u32,
    name: *const c_char,
    summary: *const c_char,
    runtimes: *const c_char,
    needs: u32,
    features: u32,
    data: *const c_void,
    open: Option<unsafe extern "C" fn(*mut Setup, *mut *mut c_void) -> u32>,
    walk: unsafe extern "C" fn(*mut c_void, *mut Snapshot, *mut Walk) -> u32,
    close: Option<unsafe extern "C" fn(*mut c_void)>,
}

unsafe impl Sync for Walker {}

unsafe fn read_word(snapshot: *mut Snapshot, address: u64) -> Option<u64> {
    let mut value = 0;
    ((*(*snapshot).host).read_word)(snapshot, address, &mut value).then_some(value)
}

/// False if the walk is full.
unsafe fn add_frame(walk: &mut Walk, pc: u64) -> bool {
    if walk.count == walk.capacity {
        return false;
    }
    walk.frames.add(walk.count as usize).write(Frame { pc, ..Frame::default() });
    walk.count += 1;
    true
}

unsafe extern "C" fn open_program(setup: *mut Setup, _state: *mut *mut c_void) -> u32 {
    if X86_AND_ARM.contains(&(*(*setup).target).elf_machine) {
        return OPEN_READY;
    }
    (*setup).reason = b"knows only the frame records of x86 and Arm\0".as_ptr().cast();
    OPEN_NOT_APPLICABLE
}

unsafe extern "C" fn walk_stack(_: *mut c_void, snapshot: *mut Snapshot, walk: *mut Walk) -> u32 {
    let target = &*(*snapshot).target;
    let mut record = 0;
    ((*(*snapshot).host).reg)(snapshot, target.fp, &mut record);
    add_frame(&mut *walk, (*snapshot).pc);
    while let (Some(next), Some(pc @ 1..)) = (
        read_word(snapshot, record),
        read_word(snapshot, record.wrapping_add(target.word_size.into())),
    ) {
        if !add_frame(&mut *walk, pc & target.code_mask) {
            return WALK_HUNG;
        }
        if next <= record {
            break;
        }
        record = next;
    }
    WALK_DONE
}

static WALKER: Walker = Walker {
    abi: WALKER_ABI,
    size: std::mem::size_of::<Walker>() as u32,
    name: b"my-fp-rust\0".as_ptr().cast(),
    summary: null(),
    runtimes: null(),
    needs: 0,
    features: 0,
    data: null(),
    open: Some(open_program),
    walk: walk_stack,
    close: None,
};

#[no_mangle]
pub extern "C" fn wk_plugin() -> *const Walker {
    &WALKER
}
