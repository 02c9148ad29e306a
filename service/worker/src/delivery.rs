//! Gets one batch to the service, in parts if it is refused as a whole.

use std::ops::Range;

use spvtrip_protocol::{Batch, Receipt, Service, ServiceError};

/// Succeeds only once the service has acknowledged all of the batch. After an error it may have
/// some, which sending the batch again does not count twice.
pub fn deliver(service: &dyn Service, batch: &Batch) -> Result<Receipt, ServiceError> {
    let entries = batch.entries();
    match service.report(batch) {
        Err(error) if is_refusal(&error) && entries > 1 => {}
        result => return result,
    }
    // If the counts alone are refused, so would every other part be.
    let mut receipt = service.report_part(&batch.part(0..1))?;
    deliver_entries(service, batch, 1..entries, &mut receipt)?;
    Ok(receipt)
}

/// Whether the cause lies in the request, so that another one may do better.
pub(crate) fn is_refusal(error: &ServiceError) -> bool {
    !matches!(
        error,
        ServiceError::Unavailable { .. } | ServiceError::Unauthorized(_)
    )
}

fn deliver_entries(
    service: &dyn Service,
    batch: &Batch,
    entries: Range<u32>,
    receipt: &mut Receipt,
) -> Result<(), ServiceError> {
    match service.report_part(&batch.part(entries.clone())) {
        Ok(answer) => {
            receipt.duplicate &= answer.duplicate;
            receipt.news.extend(answer.news);
            Ok(())
        }
        Err(error) if is_refusal(&error) && entries.len() > 1 => {
            let middle = entries.start.midpoint(entries.end);
            match deliver_entries(service, batch, entries.start..middle, receipt) {
                Err(error) if !is_refusal(&error) => Err(error),
                first => deliver_entries(service, batch, middle..entries.end, receipt).and(first),
            }
        }
        Err(error) => Err(error),
    }
}
