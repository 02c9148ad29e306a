//! Prints the stack when linked C++ code or a driver faults, as LLVM's tools do, so that the crash is more than
//! a bare signal.

use std::backtrace::Backtrace;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{io, mem, ptr};

use super::symbols::frame_line;

const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
const MAX_FRAMES: usize = 200;
/// The handler has a stack of its own, because the fault may be an overflow of the thread's.
const HANDLER_STACK_BYTES: usize = 1 << 20;

/// Runs `body`. A fault in it still ends the process with its signal.
pub(crate) fn on_fault<T>(body: impl FnOnce() -> T) -> T {
    let _handlers = Handlers::install(dump);
    body()
}

/// The same for a driver, whose frames seldom have names. Its developer needs their addresses.
pub(crate) fn on_driver_fault<T>(body: impl FnOnce() -> T) -> T {
    let _handlers = Handlers::install(dump_libraries);
    body()
}

/// Puts back, when dropped, what was there before.
struct Handlers {
    actions: [libc::sigaction; FAULTS.len()],
    previous_stack: libc::stack_t,
    _stack: Vec<u8>,
}

impl Handlers {
    fn install(handler: extern "C" fn(c_int)) -> Self {
        let mut stack = Vec::<u8>::with_capacity(HANDLER_STACK_BYTES);
        // SAFETY: all zeros is a valid value of both C structs, and `stack` is kept for as long as
        // the kernel knows of it.
        unsafe {
            let own = libc::stack_t {
                ss_sp: stack.as_mut_ptr().cast(),
                ss_flags: 0,
                ss_size: HANDLER_STACK_BYTES,
            };
            let mut previous_stack = mem::zeroed();
            libc::sigaltstack(&own, &mut previous_stack);

            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = handler as libc::sighandler_t;
            // When the handler returns, the instruction faults again and the default action follows.
            action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
            let actions = FAULTS.map(|signal| {
                let mut previous = mem::zeroed();
                libc::sigaction(signal, &action, &mut previous);
                previous
            });
            Self {
                actions,
                previous_stack,
                _stack: stack,
            }
        }
    }
}

impl Drop for Handlers {
    fn drop(&mut self) {
        // SAFETY: these are the values that the kernel gave in `install`.
        unsafe {
            for (signal, action) in FAULTS.into_iter().zip(&self.actions) {
                libc::sigaction(signal, action, ptr::null_mut());
            }
            libc::sigaltstack(&self.previous_stack, ptr::null_mut());
        }
    }
}

/// This allocates, which a signal handler should not. The process is lost anyway, and at worst it
/// dies or hangs before the dump is written.
extern "C" fn dump(_signal: c_int) {
    let stack = Backtrace::force_capture().to_string();
    let frames = stack
        .lines()
        .filter_map(|line| line.trim_start().split_once(": "));
    let mut text = String::from("Stack dump:\n");
    // The first two are this handler and the kernel's way into it.
    for (number, (_, symbol)) in frames.skip(2).take(MAX_FRAMES).enumerate() {
        let name = cpp_demangle::Symbol::new(symbol)
            .ok()
            .and_then(|symbol| symbol.demangle().ok());
        text += &format!("{number:4}: {}\n", name.as_deref().unwrap_or(symbol));
    }
    let _ = io::stderr().write_all(text.as_bytes());
}

/// The shared object that has some code: where it starts, and its file.
fn object_of(code: *const c_void) -> Option<(usize, &'static Path)> {
    // SAFETY: `dladdr` only looks the address up, and no library is unloaded in a dying process.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        let is_found = libc::dladdr(code, &mut info) != 0 && !info.dli_fname.is_null();
        is_found.then(|| {
            (
                info.dli_fbase as usize,
                Path::new(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes())),
            )
        })
    }
}

/// Writes the frames up to the first that is this program's own.
extern "C" fn dump_libraries(_signal: c_int) {
    let mut stack = [ptr::null_mut(); MAX_FRAMES];
    // SAFETY: it is told the length of the array.
    let count = unsafe { libc::backtrace(stack.as_mut_ptr(), MAX_FRAMES as c_int) } as usize;
    let mut text = String::from("Stack dump:\n");
    // The first two are this handler and the kernel's way into it.
    for (number, &code) in stack[..count].iter().skip(2).enumerate() {
        text += &match object_of(code) {
            object if object == object_of(stack[0]) => break,
            Some((start, file)) => frame_line(number, file, (code as usize - start) as u64).0,
            None => format!("  #{number} 0x0 (generated-code+0x0)\n"),
        };
    }
    let _ = io::stderr().write_all(text.as_bytes());
}
