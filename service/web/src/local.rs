//! The service as a worker in the same process reaches it.

use std::sync::Arc;

use spvtrip_protocol::{
    Artifact, ArtifactId, ArtifactStatus, Batch, Build, CorpusChange, CorpusPage, KnownPage, Lease,
    LeaseId, Offer, Part, Receipt, Renewal, Service, ServiceError, Sightings, TaskResult, Worker,
};
use spvtrip_store::{Counted, Error};
use tokio::runtime::Handle;

use crate::failure::Failure;
use crate::{App, uploads};

pub(crate) struct Local {
    pub app: Arc<App>,
    pub runtime: Handle,
}

impl Local {
    fn wait<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, ServiceError> {
        self.runtime.block_on(call).map_err(|error| {
            let Failure(status, cause) = error.into();
            ServiceError::of_status(status.as_u16(), cause, None)
        })
    }
}

impl Service for Local {
    fn report(&self, batch: &Batch) -> Result<Receipt, ServiceError> {
        self.wait(self.app.report(batch))
    }

    fn report_part(&self, part: &Part) -> Result<Receipt, ServiceError> {
        self.wait(self.app.report_part(part))
    }

    fn known(&self, since: i64) -> Result<KnownPage, ServiceError> {
        self.wait(self.app.store.known(since))
    }

    fn sightings(&self, worker: &Worker) -> Result<Sightings, ServiceError> {
        self.wait(self.app.store.sightings(&worker.run, Some(&worker.id)))
    }

    fn steering(&self, build: &Build) -> Result<Option<serde_json::Value>, ServiceError> {
        self.wait(self.app.store.steering(&build.subject, &build.fingerprint))
    }

    fn lease(&self, offer: &Offer) -> Result<Option<Lease>, ServiceError> {
        self.wait(self.app.store.lease(offer))
    }

    fn renew(&self, lease: LeaseId, renewal: &Renewal) -> Result<(), ServiceError> {
        self.wait(self.app.store.renew(lease, renewal))
    }

    fn finish(&self, lease: LeaseId, result: &TaskResult) -> Result<(), ServiceError> {
        self.wait(self.app.store.finish(lease, result))
    }

    fn submit(&self, artifact: &Artifact) -> Result<ArtifactStatus, ServiceError> {
        Ok(self
            .wait(uploads::submit(&self.app, vec![artifact.clone()]))?
            .remove(0))
    }

    fn artifact(&self, id: ArtifactId) -> Result<ArtifactStatus, ServiceError> {
        self.wait(self.app.store.artifact(id))
    }

    fn corpus(&self, target: &str, since: i64) -> Result<CorpusPage, ServiceError> {
        self.wait(self.app.store.corpus(target, since))
    }

    fn change_corpus(&self, change: &CorpusChange) -> Result<(), ServiceError> {
        self.wait(self.app.store.change_corpus(change))
    }
}

impl App {
    /// Stores a batch, and counts it in the metrics.
    pub(crate) async fn report(&self, batch: &Batch) -> Result<Receipt, Error> {
        Ok(self.measure(batch, self.store.report(batch).await?))
    }

    pub(crate) async fn report_part(&self, part: &Part) -> Result<Receipt, Error> {
        Ok(self.measure(&part.batch, self.store.report_part(part).await?))
    }

    fn measure(&self, batch: &Batch, counted: Counted) -> Receipt {
        if counted.executions {
            self.metrics.count(batch);
        }
        counted.receipt
    }
}
