//! Tells a webhook of new and regressed bugs, at least once each.

use std::sync::Arc;
use std::time::Duration;

use axum::http::Uri;
use serde_json::{Value, json};
use spvtrip_store::{Announcement, Error, EventKind};
use tokio::sync::watch;
use ureq::Agent;

use crate::App;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_secs(8);

pub(crate) struct Webhook {
    address: Uri,
    agent: Agent,
}

impl Webhook {
    pub(crate) fn new(address: &Uri) -> anyhow::Result<Self> {
        let settings = spvtrip_outbound::settings(address).map_err(anyhow::Error::msg)?;
        Ok(Self {
            address: address.clone(),
            agent: settings.timeout_global(Some(TIMEOUT)).build().into(),
        })
    }
}

pub(crate) async fn announce(
    app: Arc<App>,
    webhook: Option<Webhook>,
    mut stopping: watch::Receiver<bool>,
) {
    let mut last_round = false;
    while !last_round {
        last_round = tokio::time::timeout(LOOK_EVERY, stopping.changed())
            .await
            .is_ok();
        if let Err(error) = round(&app, webhook.as_ref()).await {
            tracing::error!(%error, "cannot announce bugs");
        }
    }
}

/// Sends what is due, up to the first failure.
async fn round(app: &App, webhook: Option<&Webhook>) -> Result<(), Error> {
    while let Some(announcement) = app.store.next_announcement().await? {
        let Some(webhook) = webhook else {
            return app.store.drop_announcements().await;
        };
        let (request, message) = (
            webhook.agent.post(&webhook.address),
            message(&app.url, &announcement),
        );
        let heard = match tokio::task::spawn_blocking(move || request.send_json(message)).await {
            Ok(Ok(answer)) if answer.status().is_success() => Ok(()),
            Ok(Ok(answer)) => Err(format!("http status: {}", answer.status())),
            Ok(Err(error)) => Err(error.to_string()),
            Err(error) => Err(error.to_string()),
        };
        app.store.announced(&announcement, heard.is_ok()).await?;
        if let Err(error) = heard {
            tracing::warn!(bug = announcement.bug.id.0, error, "the webhook failed");
            break;
        }
    }
    Ok(())
}

/// `text` is the field that Slack and its kin show. They read `<…>` as a link or a mention.
fn message(dashboard: &str, news: &Announcement) -> Value {
    let (event, bug) = (news.event, &news.bug);
    let (name, words) = match news.kind {
        EventKind::Regressed => ("regressed", "Regressed"),
        _ => ("new", "New"),
    };
    let url = format!("{dashboard}/bugs/{}", bug.id);
    let text = format!(
        "{words} bug #{} in {} ({}): {} {url}",
        bug.id, bug.subject, bug.verdict, bug.title
    );
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    json!({ "id": event, "event": name, "text": text, "url": url, "bug": bug })
}
