//! What the service needs to know of the subjects on its machine, none of which it links.

use spvtrip_protocol::Artifact;

/// The program that starts a [`Server`](crate::Server) answers these. A call may block.
pub trait Toolbox: Send + Sync {
    /// The name under which cargo-fuzz knows the target whose findings are filed under a subject.
    fn fuzz_target_of<'a>(&self, subject: &'a str) -> &'a str;

    /// The subjects that are built in or configured, whether or not they work here.
    fn subjects(&self) -> Vec<String>;

    /// The fuzz targets that are configured.
    fn targets(&self) -> Vec<String>;

    /// Says why an uploaded module cannot be read, if it cannot.
    fn check_module(&self, upload: &Artifact) -> Result<(), String>;
}
