//! The service: the HTTP API and the dashboard over one store, on a runtime of their own.

mod access;
mod admission;
mod api;
mod connections;
mod downloads;
pub mod export;
mod failure;
mod local;
pub mod markdown;
mod marks;
mod metrics;
mod options;
mod pages;
pub mod report;
mod toolbox;
mod tracker;
mod uploads;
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
use tokio::time::timeout;

use self::metrics::Metrics;

use self::admission::Admission;
pub use self::options::{Database, Options};
pub use self::toolbox::{Reproducer, Toolbox};
use spvtrip_protocol::{MAX_BODY_BYTES, Service};
use spvtrip_store::{Access, Policy, Store};

/// How long requests in flight, and the webhook, get to finish at the end.
const GRACE: Duration = Duration::from_secs(10);
const PRUNE_EVERY: Duration = Duration::from_mins(10);

/// What every request can reach.
struct App {
    store: Store,
    /// Every request needs a token. One that came through a proxy always does.
    needs_token: bool,
    /// Where people find the dashboard, without a final slash.
    url: String,
    admission: Admission,
    metrics: Metrics,
    toolbox: Arc<dyn Toolbox>,
}

type State = axum::extract::State<Arc<App>>;

/// A service that is listening.
pub struct Server {
    app: Arc<App>,
    url: String,
    stop: watch::Sender<bool>,
    duties: JoinSet<()>,
    runtime: Runtime,
}

impl Server {
    /// Opens the database, and serves it in the background.
    pub fn start(options: &Options, toolbox: Arc<dyn Toolbox>) -> anyhow::Result<Self> {
        let cores = std::thread::available_parallelism().map_or(2, |cores| cores.get());
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(cores.clamp(2, 8))
            .thread_name("service")
            .enable_all()
            .build()?;
        let hook = options
            .webhook
            .as_ref()
            .map(webhook::Webhook::new)
            .transpose()?;
        let (listener, app) = runtime.block_on(open(options, toolbox))?;
        let url = own_url(listener.local_addr()?);
        let (stop, stopping) = watch::channel(false);
        let (mut duties, inside) = (JoinSet::new(), runtime.enter());
        let routes = router(app.clone());
        duties.spawn(connections::answer(listener, routes, stopping.clone()));
        duties.spawn(prune(app.store.clone(), stopping.clone()));
        duties.spawn(webhook::announce(app.clone(), hook, stopping));
        drop(inside);
        Ok(Self {
            app,
            url,
            stop,
            duties,
            runtime,
        })
    }

    /// The dashboard's address on this machine.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// The service for workers in this process.
    pub fn service(&self) -> Arc<dyn Service> {
        Arc::new(local::Local {
            app: self.app.clone(),
            runtime: self.runtime.handle().clone(),
        })
    }

    /// Takes no more requests, finishes those in flight, and closes the database.
    pub fn stop(self) {
        self.stop.send_replace(true);
        self.runtime.block_on(async {
            if timeout(GRACE, self.duties.join_all()).await.is_err() {
                tracing::warn!("stopped with requests unanswered");
            }
            self.app.store.close().await;
        });
        self.runtime.shutdown_background();
        tracing::info!("stopped");
    }
}

async fn open(
    options: &Options,
    toolbox: Arc<dyn Toolbox>,
) -> anyhow::Result<(TcpListener, Arc<App>)> {
    let (db, listen) = (&options.database.db, &options.listen);
    let addresses: Vec<SocketAddr> = tokio::net::lookup_host(listen)
        .await
        .with_context(|| {
            format!("cannot listen on {listen}; give an address and a port, such as 127.0.0.1:7878")
        })?
        .collect();
    let exposed = addresses
        .iter()
        .any(|address| !address.ip().to_canonical().is_loopback());
    let needs_token = exposed || options.require_token || options.public_url.is_some();
    let no_token = || {
        let reason = if exposed {
            format!("listening on {listen}")
        } else if options.require_token {
            "--require-token".into()
        } else {
            "--public-url".into()
        };
        format!(
            "{reason} needs a token, and the database has none; make one with \
             `spvtrip token create NAME --role person --db {}`",
            db.display()
        )
    };
    ensure!(!needs_token || db.exists(), no_token());

    let (lease, keep) = (options.lease, options.keep);
    let store = Store::open(db, Access::Serve, Policy { lease, keep }).await?;
    let listening = async {
        let tokens = store.tokens().await?;
        let has_token = tokens.iter().any(|token| token.revoked.is_none());
        ensure!(!needs_token || has_token, no_token());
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
        admission: Admission::new(options),
        metrics: Metrics::new(),
        toolbox,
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
        if timeout(PRUNE_EVERY, stopping.changed()).await.is_ok() {
            return;
        }
    }
}
