//! Processor time, peak heap memory, and the rows in which they are reported.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// The system's allocator, which counts only inside [`peak_bytes`] so that timings stay true.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    /// The bytes in use and their peak, while they are counted.
    static USE: Cell<Option<(isize, isize)>> = const { Cell::new(None) };
}

fn count(change: isize) {
    if let Some((now, peak)) = USE.get() {
        USE.set(Some((now + change, peak.max(now + change))));
    }
}

// SAFETY: every call goes to the system's allocator unchanged, and counting does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size.cast_signed() - layout.size().cast_signed());
        unsafe { System.realloc(pointer, layout, size) }
    }
}

pub(crate) fn peak_bytes<T>(work: impl FnOnce() -> T) -> f64 {
    USE.set(Some((0, 0)));
    black_box(work());
    USE.take().map_or(0, |(_, peak)| peak) as f64
}

/// Has glibc keep what is freed. By default that depends on the largest block so far, so the order
/// of the parts would decide which jobs pay for fresh pages in every round.
pub(crate) fn keep_freed_memory() {
    // The upper limit of the first is 32 MiB: see mallopt(3).
    #[cfg(target_env = "gnu")]
    for (option, bytes) in [
        (libc::M_MMAP_THRESHOLD, 32 << 20),
        (libc::M_TRIM_THRESHOLD, 1 << 30),
    ] {
        // SAFETY: it only sets a parameter of the allocator.
        assert_eq!(unsafe { libc::mallopt(option, bytes) }, 1);
    }
}

/// The processor time of one call, with the dropping of its result.
fn time<T>(work: impl FnOnce() -> T) -> f64 {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let start = now();
    black_box(work());
    (now() - start).as_secs_f64()
}

/// The seconds that each of two jobs takes. They take turns, so that both meet the same load, and
/// each is given its best round.
pub(crate) fn seconds<A, B>(
    mut first: impl FnMut() -> A,
    mut second: impl FnMut() -> B,
) -> (f64, f64) {
    let (mut best, mut spent, mut rounds) = ((f64::MAX, f64::MAX), 0.0, 0);
    while rounds < 5 || spent < 0.7 {
        let round = (time(&mut first), time(&mut second));
        best = (best.0.min(round.0), best.1.min(round.1));
        (spent, rounds) = (spent + round.0 + round.1, rounds + 1);
    }
    best
}

pub(crate) fn heading() {
    println!(
        "| work | spvtrip | peer | peer's figure | ratio | goal |\n| --- | --- | --- | --- | --- | --- |"
    );
}

pub(crate) fn row(work: &str, peer: &str, (ours, theirs): (f64, f64), unit: &str, goal: &str) {
    let figure = |value: f64| format!("{value:.*} {unit}", usize::from(value < 100.0));
    println!(
        "| {work} | {} | {peer} | {} | {:.2} | {goal} |",
        figure(ours),
        figure(theirs),
        ours / theirs
    );
}

/// Both sides' rates, where each handled `amount` in the time that it took.
pub(crate) fn rates(amount: f64, (ours, theirs): (f64, f64)) -> (f64, f64) {
    (amount / ours, amount / theirs)
}

pub(crate) fn megabytes<'a>(modules: impl IntoIterator<Item = &'a Vec<u32>>) -> f64 {
    modules
        .into_iter()
        .map(|words| 4 * words.len())
        .sum::<usize>() as f64
        / 1e6
}
