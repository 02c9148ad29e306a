//! The service: the HTTP API and the dashboard over one store, on a runtime of their own.

mod access;
mod admission;
mod api;
mod connections;
mod downloads;
mod failure;
mod local;
mod metrics;
mod options;
mod pages;
mod webhook;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::admission::Admission;
use self::metrics::Metrics;
pub(crate) use self::options::{Database, Options};
use crate::protocol::{MAX_BODY_BYTES, Service};
use crate::store::{Access, Policy, Store};

/// How long requests in flight, and the webhook, get to finish at the end.
const GRACE: Duration = Duration::from_secs(10);
const PRUNE_EVERY: Duration = Duration::from_mins(10);

/// What every request can reach.
struct App {
    store: Store,
    needs_token: bool,
    /// Where people find the dashboard, without a final slash.
    url: String,
    admission: Admission,
    metrics: Metrics,
}

type State = axum::extract::State<Arc<App>>;

/// A service that is listening.
pub(crate) struct Server {
    app: Arc<App>,
    url: String,
    stop: watch::Sender<bool>,
    duties: JoinSet<()>,
    runtime: Runtime,
}

impl Server {
    /// Opens the database, and serves it in the background.
    pub(crate) fn start(options: &Options) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(
                std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)),
            )
            .thread_name("service")
            .enable_all()
            .build()?;
        let (listener, app) = runtime.block_on(open(options))?;
        let url = own_url(listener.local_addr()?);
        let (stop, stopping) = watch::channel(false);
        let mut duties = JoinSet::new();
        let handle = runtime.handle();
        duties.spawn_on(
            connections::answer(listener, router(app.clone()), stopping.clone()),
            handle,
        );
        duties.spawn_on(prune(app.store.clone(), stopping.clone()), handle);
        duties.spawn_on(
            webhook::announce(app.clone(), options.webhook.clone(), stopping),
            handle,
        );
        Ok(Self {
            app,
            url,
            stop,
            duties,
            runtime,
        })
    }

    /// The dashboard's address on this machine.
    pub(crate) fn url(&self) -> String {
        self.url.clone()
    }

    /// The service for workers in this process.
    pub(crate) fn service(&self) -> Arc<dyn Service> {
        Arc::new(local::Local {
            app: self.app.clone(),
            runtime: self.runtime.handle().clone(),
        })
    }

    /// Takes no more requests, finishes those in flight, and closes the database.
    pub(crate) fn stop(self) {
        self.stop.send_replace(true);
        self.runtime.block_on(async {
            if tokio::time::timeout(GRACE, self.duties.join_all())
                .await
                .is_err()
            {
                tracing::warn!("stopped with requests unanswered");
            }
            self.app.store.close().await;
        });
        self.runtime.shutdown_background();
        tracing::info!("stopped");
    }
}

async fn open(options: &Options) -> anyhow::Result<(TcpListener, Arc<App>)> {
    let Options {
        database: Database { db },
        listen,
        ..
    } = options;
    let addresses: Vec<SocketAddr> = tokio::net::lookup_host(listen)
        .await
        .with_context(|| {
            format!("cannot listen on {listen}; give an address and a port, such as 127.0.0.1:7878")
        })?
        .collect();
    let exposed = addresses
        .iter()
        .any(|address| !address.ip().to_canonical().is_loopback());
    let needs_token = exposed || options.require_token;
    let no_token = || {
        let reason = if exposed {
            format!("listening on {listen}")
        } else {
            "--require-token".into()
        };
        format!(
            "{reason} needs a token, and the database has none; make one with \
             `spvtrip token create NAME --role person --db {}`",
            db.display()
        )
    };
    ensure!(!needs_token || db.exists(), no_token());

    let store = Store::open(
        db,
        Access::Serve,
        Policy {
            lease: options.lease,
            keep: options.keep,
        },
    )
    .await?;
    let listening = async {
        ensure!(
            !needs_token
                || store
                    .tokens()
                    .await?
                    .iter()
                    .any(|token| token.revoked.is_none()),
            no_token()
        );
        TcpListener::bind(&*addresses)
            .await
            .map_err(|error| match error.kind() {
                ErrorKind::AddrInUse => anyhow!(
                    "another program listens on {listen}; choose another address with --listen"
                ),
                _ => anyhow!("cannot listen on {listen}: {error}"),
            })
    };
    let listener = match listening.await {
        Ok(listener) => listener,
        Err(error) => {
            store.close().await;
            return Err(error);
        }
    };
    let url = match &options.public_url {
        Some(url) => url.to_string().trim_end_matches('/').to_owned(),
        None => own_url(listener.local_addr()?),
    };
    tracing::info!(address = %listener.local_addr()?, database = %db.display(), needs_token, "listening");
    let app = App {
        store,
        needs_token,
        url,
        admission: Admission::new(options.queue_time),
        metrics: Metrics::new(),
    };
    Ok((listener, Arc::new(app)))
}

fn own_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    format!("http://{address}")
}

fn router(app: Arc<App>) -> Router {
    // Layers wrap what is above them, so a request meets them from the bottom up.
    Router::new()
        .merge(api::router(&app))
        .merge(pages::router(&app))
        .route(
            "/metrics",
            get(metrics::scrape).route_layer(from_fn_with_state(app.clone(), access::any_token)),
        )
        .fallback(failure::not_found)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(app.clone(), access::same_origin))
        // A scheduler's probe comes with any Host, and learns nothing.
        .route("/health", get(metrics::health))
        .layer(axum::middleware::from_fn(failure::explain))
        .layer(axum::middleware::map_response(access::harden))
        .layer(from_fn_with_state(app.clone(), metrics::observe))
        .with_state(app)
}

async fn prune(store: Store, mut stopping: watch::Receiver<bool>) {
    loop {
        if let Err(error) = store.prune().await {
            tracing::error!(%error, "cannot delete old data");
        }
        if tokio::time::timeout(PRUNE_EVERY, stopping.changed())
            .await
            .is_ok()
        {
            return;
        }
    }
}
