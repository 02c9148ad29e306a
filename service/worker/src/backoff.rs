//! How long to leave a service alone after it failed to answer.

use std::time::{Duration, Instant};

use spvtrip_protocol::ServiceError;

const FIRST: Duration = Duration::from_millis(200);
const LONGEST: Duration = Duration::from_secs(60);

/// Pauses that double with each failure in a row.
#[derive(Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    /// The pause after one more failure. It is random, so that workers that failed together do not
    /// come back together, and no shorter than the service asked for.
    pub fn after(&mut self, error: &ServiceError) -> Duration {
        let pause = FIRST
            .saturating_mul(2u32.saturating_pow(self.failures))
            .min(LONGEST);
        self.failures += 1;
        let asked = match error {
            ServiceError::Unavailable {
                retry_after: Some(asked),
                ..
            } => LONGEST.min(*asked),
            _ => Duration::ZERO,
        };
        asked + pause.mul_f32(0.5 + fastrand::f32() / 2.0)
    }
}

/// Repeats a call while the service is unavailable, for at most `patience`.
pub fn retry<T>(
    patience: Duration,
    mut call: impl FnMut() -> Result<T, ServiceError>,
) -> Result<T, ServiceError> {
    let start = Instant::now();
    let mut backoff = Backoff::default();
    loop {
        let left = patience.saturating_sub(start.elapsed());
        match call() {
            Err(error @ ServiceError::Unavailable { .. }) if !left.is_zero() => {
                std::thread::sleep(backoff.after(&error).min(left));
            }
            result => return result,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn busy(retry_after: Option<Duration>) -> ServiceError {
        ServiceError::Unavailable {
            cause: "busy".into(),
            retry_after,
        }
    }

    #[test]
    fn pauses_double_up_to_a_minute() {
        let mut backoff = Backoff::default();
        let pauses: Vec<_> = (0..100).map(|_| backoff.after(&busy(None))).collect();
        assert!(pauses[0] <= FIRST && pauses[4] >= FIRST * 7, "{pauses:?}");
        assert!(
            pauses[99] >= LONGEST / 2 && pauses[99] <= LONGEST,
            "{pauses:?}"
        );
    }

    #[test]
    fn a_pause_is_no_shorter_than_the_service_asked() {
        let asked = Duration::from_secs(7);
        assert!(Backoff::default().after(&busy(Some(asked))) >= asked);
    }
}
