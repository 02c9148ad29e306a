//! Keeps the fuzz targets' corpora in step with the service's, and passes them on to the driver.

use anyhow::Result;
use spvtrip_oracle::FuzzTarget;
use spvtrip_protocol::ServiceError;

use super::WorkerPool;
use crate::corpus;

/// The fuzz targets whose corpora stand for valid modules.
const COVERING: [FuzzTarget; 6] = [
    FuzzTarget::Roundtrip,
    FuzzTarget::Validate,
    FuzzTarget::Rspirv,
    FuzzTarget::Spirt,
    FuzzTarget::Naga,
    FuzzTarget::SpirvOpt,
];

/// How much of each of those corpora the driver has had.
pub(super) type Cursors = [i64; COVERING.len()];

impl WorkerPool<'_> {
    /// What fails now is made up for the next time. Without `cursors`, the driver gets nothing.
    pub(super) fn exchange_corpora(&self, cursors: Option<&mut Cursors>) {
        let Some(service) = self.contact().map(|link| link.runner.service) else {
            return;
        };
        let exchange = || -> Result<()> {
            self.guided
                .iter()
                .try_for_each(|guided| guided.corpus.exchange(service))?;
            let cursors = cursors.filter(|_| self.driver.wants_covered());
            for (target, cursor) in COVERING.iter().zip(cursors.into_iter().flatten()) {
                corpus::pull(service, &target.to_string(), cursor, |input| {
                    if let Some(case) = target.case(&input.0) {
                        self.driver
                            .add_covered((format!("the corpus of the fuzz target {target}"), case));
                    }
                })?;
            }
            Ok(())
        };
        if let Err(error) = exchange()
            && !matches!(error.downcast_ref(), Some(ServiceError::Unavailable { .. }))
        {
            tracing::warn!("cannot share the corpus: {error:#}");
        }
    }
}
