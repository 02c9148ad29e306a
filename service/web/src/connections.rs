//! Accepts connections, and bounds how many there are, how long they idle and the memory that each keeps.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::{AbortHandle, Id, JoinError, JoinSet};

/// A connection's read buffer; a request's head that is still incomplete at this size is refused.
/// hyper would let it grow to 400 kB for each worker that has sent a large batch, and `axum::serve`
/// has no setting for that.
const BUFFER_BYTES: usize = 64 << 10;
/// How long a connection may wait for the head of its next request. Workers drop theirs after half that.
const IDLE_TIME: Duration = Duration::from_secs(30);
/// How long one request may last, which ends a client that never reads its answer.
const REQUEST_TIME: Duration = Duration::from_mins(5);
const MOST_CONNECTIONS: u64 = 4096;
/// The descriptors that are left for the database and for this process's own jobs.
const RESERVED_DESCRIPTORS: u64 = 256;

struct Connection {
    task: AbortHandle,
    /// When it was accepted, or began its latest request.
    used: Arc<Mutex<Instant>>,
}

impl Connection {
    fn used(&self) -> Instant {
        *self.used.lock().unwrap()
    }
}

/// How many connections there are descriptors for, once their limit is raised as far as is needed
/// and allowed. A connection that sends a large body has a file too.
fn capacity() -> usize {
    let needed = 2 * MOST_CONNECTIONS + RESERVED_DESCRIPTORS;
    let mut limit = getrlimit(Resource::Nofile);
    let allowed = needed.min(limit.maximum.unwrap_or(needed));
    limit.current = limit.current.map(|current| current.max(allowed));
    let _ = setrlimit(Resource::Nofile, limit);
    let descriptors = needed.min(getrlimit(Resource::Nofile).current.unwrap_or(needed));
    ((descriptors - RESERVED_DESCRIPTORS.min(descriptors / 2)) / 2) as usize
}

/// Answers requests until `stopping` says so, and then finishes those in flight.
pub(crate) async fn answer(
    mut listener: TcpListener,
    router: Router,
    mut stopping: watch::Receiver<bool>,
) {
    let (graceful, capacity) = (GracefulShutdown::new(), capacity());
    let mut http = http1::Builder::new();
    http.max_buf_size(BUFFER_BYTES)
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIME);
    let (mut tasks, mut open) = (JoinSet::new(), HashMap::<Id, Connection>::new());
    let mut sweeps = tokio::time::interval(IDLE_TIME);
    loop {
        tokio::select! {
            // axum's `accept` waits and tries again when the process is out of descriptors.
            (stream, _) = Listener::accept(&mut listener), if open.len() <= capacity => {
                _ = stream.set_nodelay(true);
                let used = Arc::new(Mutex::new(Instant::now()));
                let (routes, clock) = (TowerToHyperService::new(router.clone()), used.clone());
                let service = service_fn(move |request| {
                    *clock.lock().unwrap() = Instant::now();
                    routes.call(request)
                });
                let task = tasks.spawn(graceful.watch(http.serve_connection(TokioIo::new(stream), service)));
                // Every call may be repeated, so the one that has been quiet for longest makes room.
                if open.len() == capacity && let Some(quietest) = open.values().min_by_key(|it| it.used()) {
                    quietest.task.abort();
                }
                open.insert(task.id(), Connection { task, used });
            }
            Some(ended) = tasks.join_next_with_id() => {
                open.remove(&ended.as_ref().map_or_else(JoinError::id, |(id, _)| *id));
            }
            _ = sweeps.tick() => {
                let overdue = open.values().filter(|it| it.used().elapsed() > REQUEST_TIME);
                overdue.for_each(|connection| connection.task.abort());
            }
            _ = stopping.changed() => break,
        }
    }
    drop(listener);
    graceful.shutdown().await;
}
