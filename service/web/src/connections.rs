//! Accepts connections, and bounds the memory that each of them keeps.

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::watch;

/// A connection's read buffer; a request's head that is still incomplete at this size is refused.
/// hyper would let it grow to 400 kB for each worker that has sent a large batch, and `axum::serve`
/// has no setting for that.
const BUFFER_BYTES: usize = 64 << 10;

/// Answers requests until `stopping` says so, and then finishes those in flight.
pub(crate) async fn answer(
    mut listener: TcpListener,
    router: Router,
    mut stopping: watch::Receiver<bool>,
) {
    let open = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.max_buf_size(BUFFER_BYTES);
    loop {
        // axum's `accept` waits and tries again when the process is out of descriptors.
        let (stream, _) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            _ = stopping.wait_for(|&stop| stop) => break,
        };
        _ = stream.set_nodelay(true);
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(open.watch(http.serve_connection(TokioIo::new(stream), service)));
    }
    drop(listener);
    open.shutdown().await;
}
