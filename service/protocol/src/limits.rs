//! The limits that a worker and the service both keep to.

use std::borrow::Cow;
use std::time::Duration;

/// The largest request body. A larger one is answered with 413.
pub const MAX_BODY_BYTES: usize = 16 << 20;
/// The most findings and repeats in one batch, together. More are answered with 413.
pub const MAX_BATCH_ENTRIES: usize = 1000;
/// The longest name of a subject, run, worker or fuzz target, in bytes.
pub const MAX_NAME_BYTES: usize = 200;
/// How much of a signature, summary or version is stored, in bytes.
pub const MAX_LINE_BYTES: usize = 4096;
/// How much of a log is stored. Of a longer one, the start and the end are kept.
pub const MAX_LOG_BYTES: usize = 64 << 10;
/// A worker sends a batch at least this often, an empty one if need be.
pub const HEARTBEAT: Duration = Duration::from_secs(30);

/// The largest input that a request holds, in base64 and with a log beside it.
pub const MAX_INPUT_BYTES: usize = (MAX_BODY_BYTES - (512 << 10)) / 4 * 3;
/// The most of a subject's output that a worker sends. Running the subject makes it again.
pub const MAX_OUTPUT_BYTES: usize = 256 << 10;
/// How many bytes of inputs and logs a worker gathers for one request. In base64 they stay under
/// the 1 MiB that nginx allows by default.
pub const GATHERED_BYTES: usize = 512 << 10;

/// Fails, with the rule in a sentence about `what`, for a name that the service would refuse.
pub fn check_name(what: &str, name: &str) -> Result<(), String> {
    let fits = (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control);
    fits.then_some(())
        .ok_or_else(|| format!("{what} must be 1 to {MAX_NAME_BYTES} bytes on one line"))
}

/// The nearest name that passes [`check_name`].
pub fn fitting_name(name: &str) -> String {
    let name = name.replace(char::is_control, " ");
    match &name[..name.floor_char_boundary(MAX_NAME_BYTES)] {
        "" => "unnamed".into(),
        start => start.into(),
    }
}

/// A log within [`MAX_LOG_BYTES`]. A tool states its cause at the start or at the end, so the
/// middle is what goes.
pub fn fitting_log(text: &str) -> Cow<'_, str> {
    const EDGE: usize = MAX_LOG_BYTES / 2 - 32;
    if text.len() <= MAX_LOG_BYTES {
        return text.into();
    }
    let head = text.floor_char_boundary(EDGE);
    let tail = text.ceil_char_boundary(text.len() - EDGE);
    let (start, end) = (&text[..head], &text[tail..]);
    format!("{start}\n[{} bytes left out]\n{end}", tail - head).into()
}
