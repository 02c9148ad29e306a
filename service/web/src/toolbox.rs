//! What the service needs to know of the subjects on its machine, none of which it links.

use spvtrip_protocol::Artifact;
use spvtrip_store::BugDetail;

/// What shows a bug without spvtrip. It comes from the subject's definition, never from the database.
#[derive(Default)]
pub struct Reproducer {
    /// The script and the regression tests, by name.
    pub files: Vec<(String, String)>,
    /// Shell lines that show the bug on the reduced input, such as `reduced.spv`.
    pub commands: Vec<String>,
    /// Where the subject's bugs are filed.
    pub tracker: Option<String>,
}

/// The program that starts a [`Server`](crate::Server) answers these. A call may block.
pub trait Toolbox: Send + Sync {
    /// The name under which cargo-fuzz knows the target whose findings are filed under a subject.
    fn fuzz_target_of<'a>(&self, subject: &'a str) -> &'a str;

    /// The subjects that are built in or configured, whether or not they work here.
    fn subjects(&self) -> Vec<String>;

    /// The fuzz targets that are configured.
    fn targets(&self) -> Vec<String>;

    /// `None` if the bug's subject is not defined here.
    fn reproducer(&self, bug: &BugDetail) -> Option<Reproducer>;

    /// Says why an uploaded module cannot be read, if it cannot.
    fn check_module(&self, upload: &Artifact) -> Result<(), String>;
}
