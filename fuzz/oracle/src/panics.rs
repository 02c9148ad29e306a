//! Catches a panic together with the report that it would have printed.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    /// `Some` while this thread is inside [`catch`].
    static REPORT: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `body`. Panics elsewhere still reach the hook that was there before, which under
/// libFuzzer is one that aborts.
pub(crate) fn catch<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let outer = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let caught = REPORT.with_borrow_mut(|report| {
                report.as_mut().map(|text| *text += &format!("{panic}\n"))
            });
            if caught.is_none() {
                outer(panic);
            }
        }));
    });

    let enclosing = REPORT.replace(Some(String::new()));
    let result = panic::catch_unwind(AssertUnwindSafe(body));
    let report = REPORT.replace(enclosing);
    result.map_err(|_| report.unwrap_or_default())
}
