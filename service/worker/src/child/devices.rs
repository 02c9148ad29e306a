//! What sets a driver apart from the other subjects of a child process.

use std::sync::OnceLock;

use spvtrip_oracle::{Subject, Verdict};

/// Drivers cache what they compile on disk. A finding must not be confirmed from there, and a night's
/// modules must not push the user's own shaders out.
pub(super) const NO_CACHES: [(&str, &str); 4] = [
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("__GL_SHADER_DISK_CACHE", "0"),
    ("CUDA_CACHE_DISABLE", "1"),
    ("POCL_KERNEL_CACHE", "0"),
];

/// A device has stopped working. No device gets another module from this process.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{subject} lost its device, so spvtrip stops using it: {cause}. If that GPU draws your screen, save your work"
)]
pub struct DeviceLost {
    subject: String,
    cause: String,
}

static LOST: OnceLock<DeviceLost> = OnceLock::new();

pub(super) fn note_loss(subject: &Subject, verdict: &Verdict) {
    if verdict.notes.device_lost {
        let (subject, cause) = (
            subject.name().to_owned(),
            verdict.log.lines().next().unwrap_or_default().to_owned(),
        );
        LOST.get_or_init(|| DeviceLost { subject, cause });
    }
}

/// Fails for a driver once any device is lost, since two subjects may be one device.
pub(super) fn ensure_usable(subject: &Subject) -> Result<(), DeviceLost> {
    LOST.get()
        .filter(|_| subject.is_device())
        .cloned()
        .map_or(Ok(()), Err)
}
