//! A reverse proxy on loopback, which does to each request what a test tells it to.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use ureq::Agent;

use crate::http::read_request;

pub(crate) struct Request {
    pub method: String,
    pub path: String,
    /// The lines of its head.
    pub head: Vec<String>,
    pub body: Vec<u8>,
}

/// A status and a body.
pub(crate) type Reply = (u16, String);

impl Request {
    /// What the service at `url` answers, unless it is away.
    pub(crate) fn forward(&self, url: &str) -> Option<Reply> {
        let agent: Agent = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .into();
        let url = format!("{url}{}", self.path);
        let sent = match &*self.method {
            "GET" => agent.get(url).call(),
            _ => agent
                .post(url)
                .content_type("application/json")
                .send(&self.body),
        };
        let (head, mut body) = sent.ok()?.into_parts();
        let body = body.with_config().limit(u64::MAX).read_to_string().ok()?;
        Some((head.status.as_u16(), body))
    }
}

/// Gives the proxy's address. Where `handle` gives no reply, the connection is cut.
pub(crate) fn start(handle: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, handle) = (
        format!("http://{}", listener.local_addr().unwrap()),
        Arc::new(handle),
    );
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            thread::spawn(move || answer(stream, &*handle));
        }
    });
    url
}

fn answer(mut stream: TcpStream, handle: &dyn Fn(&Request) -> Option<Reply>) -> Option<()> {
    let (head, body) = read_request(&stream)?;
    let mut words = head.first()?.split(' ').map(str::to_owned);
    let (method, path) = (words.next()?, words.next()?);
    let (status, body) = handle(&Request {
        method,
        path,
        head,
        body,
    })?;
    let length = body.len();
    let reply = format!(
        "HTTP/1.1 {status} X\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}"
    );
    stream.write_all(reply.as_bytes()).ok()
}

/// A proxy that takes bodies up to a size, as nginx does.
pub(crate) fn with_limit(service: &str, limit: usize) -> String {
    let service = service.to_owned();
    start(move |request| match request.body.len() > limit {
        true => Some((413, "<h1>Request Entity Too Large</h1>".into())),
        false => request.forward(&service),
    })
}
