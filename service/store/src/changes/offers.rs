//! What an offer tells the service: which subjects work where, and which build of each is current.

use std::time::Duration;

use jiff::Timestamp;
use spvtrip_protocol::{Build, Offer, Time};

use super::uploads;
use crate::grouping::order::{Comeback, StoredBuild, VersionOrder};
use crate::tables::holdings::{self, Offerer};
use crate::tables::{builds, news, subjects, tasks};
use crate::{Db, Result, limits};

pub(crate) fn check(offer: &Offer) -> Result<()> {
    limits::name("a worker's name", &offer.worker)?;
    limits::entries(
        "builds and targets",
        offer.builds.len() + offer.targets.len(),
    )?;
    limits::entries("abilities", offer.abilities.len())?;
    let named = offer.module_subjects().len() + offer.broken.len() + offer.no_placing.len();
    limits::entries("subjects", named)?;
    let mut names = offer.targets.iter().chain(offer.broken.keys());
    names.try_for_each(|name| limits::name("the name of a subject or fuzz target", name))
}

/// The offer's builds, if the database knows all that the offer says.
pub(crate) async fn if_noted(db: &mut Db, offer: &Offer) -> Result<Option<Vec<StoredBuild>>> {
    let offerer = holdings::offerer(db, offer.id.as_deref()).await?;
    let mut stored = Vec::new();
    for build in &offer.builds {
        let Some(known) = builds::find(db, build).await? else {
            return Ok(None);
        };
        if known.last_seen < Time::now() - Duration::from_hours(1)
            || offerer
                .as_ref()
                .is_some_and(|it| !it.builds.contains(&known.id))
            || revert_to(db, build, &known, offerer.as_ref())
                .await?
                .is_some()
        {
            return Ok(None);
        }
        stored.push(known);
    }
    Ok(subjects::is_noted(db, offer).await?.then_some(stored))
}

/// Stores what an offer says, queues the work that follows from it, and gives its builds.
pub(crate) async fn note(db: &mut Db, offer: &Offer) -> Result<Vec<StoredBuild>> {
    let offerer = holdings::offerer(db, offer.id.as_deref()).await?;
    let mut stored = Vec::new();
    for build in &offer.builds {
        let mut known = builds::register(db, build).await?;
        if let Some(order) = revert_to(db, build, &known, offerer.as_ref()).await? {
            tracing::info!(subject = known.subject, "reverted to {}", known.label());
            builds::make_newest(db, known.id, order).await?;
            known.version_order = order;
            tasks::replay_subject(db, &known).await?;
        }
        if let Some(offerer) = offerer.as_ref().filter(|it| !it.builds.contains(&known.id)) {
            holdings::set(db, offerer.id, &known).await?;
            news::claim(db, offerer.run, known.id).await?;
        }
        stored.push(known);
    }
    if !subjects::is_noted(db, offer).await? {
        for subject in subjects::note(db, offer).await? {
            uploads::extend_to(db, &subject).await?;
        }
    }
    Ok(stored)
}

/// The new order of an offered build, if its subject has gone back to it. Only an offer can show
/// that, since a batch may be old by the time that it arrives.
async fn revert_to(
    db: &mut Db,
    offered: &Build,
    known: &StoredBuild,
    offerer: Option<&Offerer>,
) -> Result<Option<VersionOrder>> {
    let newest = builds::newest(db, &known.subject).await?;
    let Some(newest) = newest.filter(|it| it.id != known.id && known.turn.is_some()) else {
        return Ok(None);
    };
    // An old build may be dated later than a newer version. Only a change of its date says anything.
    let written_later =
        Time::from(offered.built) > known.built && newest.version_order.is_before(offered.built);
    let (replaces_newest, newest_in_use) =
        holdings::of_build(db, newest.id, offerer.map(|it| it.id), written_later).await?;
    let comeback = Comeback {
        written_later,
        replaces_newest,
        newest_in_use,
    };
    let at = if written_later {
        offered.built
    } else {
        Timestamp::now()
    };
    Ok(comeback
        .is_revert()
        .then(|| known.version_order.reverted(newest.version_order, at)))
}
