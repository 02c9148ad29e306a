//! Lets libFuzzer save the input on which the stack overflows, in a target that has no sanitizer.

use std::{mem, ptr};

const STACK_BYTES: usize = 256 << 10;

/// Gives this thread a second stack for signals, unless it has one. libFuzzer's handler of SIGSEGV
/// runs there if it finds `SA_ONSTACK` set, so this must come before libFuzzer starts.
pub fn add_signal_stack() {
    // SAFETY: zeros are valid for both structures, each pointer outlives its call, and the stack is
    // never freed.
    unsafe {
        let (mut stack, mut action): (libc::stack_t, libc::sigaction) =
            (mem::zeroed(), mem::zeroed());
        libc::sigaltstack(ptr::null(), &mut stack);
        if stack.ss_flags & libc::SS_DISABLE == 0 {
            return;
        }
        stack.ss_sp = vec![0u8; STACK_BYTES].leak().as_mut_ptr().cast();
        (stack.ss_size, stack.ss_flags) = (STACK_BYTES, 0);
        libc::sigaltstack(&stack, ptr::null_mut());
        libc::sigaction(libc::SIGSEGV, ptr::null(), &mut action);
        action.sa_flags |= libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut());
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::*;

    fn recurse(depth: u64) -> u64 {
        if depth == u64::MAX {
            0
        } else {
            black_box(recurse(black_box(depth + 1))) + 1
        }
    }

    extern "C" fn save_input(_: i32) {
        // SAFETY: it takes no pointer.
        unsafe { libc::_exit(77) }
    }

    /// Overflows the stack in a forked process that starts as a fuzz target does.
    fn overflow(prepare: fn()) -> Option<i32> {
        let mut status = 0;
        // SAFETY: the child only changes its own signal handling, and never returns.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let (mut stack, mut action): (libc::stack_t, libc::sigaction) =
                    (mem::zeroed(), mem::zeroed());
                stack.ss_flags = libc::SS_DISABLE;
                libc::sigaltstack(&stack, ptr::null_mut());
                libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut());
                prepare();
                libc::sigaction(libc::SIGSEGV, ptr::null(), &mut action);
                action.sa_sigaction = save_input as *const () as usize;
                libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut());
                libc::_exit(recurse(0) as i32);
            }
            libc::waitpid(child, &mut status, 0);
        }
        ExitStatus::from_raw(status).code()
    }

    #[test]
    fn a_handler_runs_after_an_overflow_only_with_the_second_stack() {
        assert_eq!(
            [overflow(|| {}), overflow(add_signal_stack)],
            [None, Some(77)]
        );
    }
}
