//! The HTTP side, on a thread of its own. It only passes scrapes on, and never touches the fabric.

use std::convert::Infallible;
use std::net::TcpListener;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Result;
use hyper::header::{
    ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, VARY,
};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::{Semaphore, oneshot, watch};

use super::body::{Packed, Pieces};

const MAX_REQUEST_TIME: Duration = Duration::from_secs(5);
/// A client that reads slowly holds its page in memory for no longer than this.
const MAX_CONNECTION_TIME: Duration = Duration::from_secs(120);
/// A scrape waits for its sweep for this long, or for half of Prometheus's timeout if that is less.
const MAX_SWEEP_WAIT: Duration = Duration::from_secs(8);

pub(super) const LIMITS: Limits = Limits { connections: 64, stall: Duration::from_secs(10) };

#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// Further clients wait in the kernel's queue.
    pub(super) connections: usize,
    /// A client that takes nothing of its answer for this long is dropped.
    stall: Duration,
}

/// A waiting scrape. Sending on it tells the client's task that the latest page can be served.
pub(super) type Scrape = oneshot::Sender<()>;

/// The page of the last sweep that has ended.
type Latest = watch::Receiver<Packed>;

/// Starts the server, and returns the scrapes as they come.
pub(super) fn spawn(
    listener: TcpListener,
    limits: Limits,
    latest: Latest,
) -> Result<mpsc::Receiver<Scrape>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = {
        let _within = runtime.enter();
        tokio::net::TcpListener::from_std(listener)?
    };
    let (scrapes, received) = mpsc::sync_channel(limits.connections);
    std::thread::Builder::new()
        .spawn(move || runtime.block_on(serve(listener, scrapes, limits, latest)))?;
    Ok(received)
}

async fn serve(
    listener: tokio::net::TcpListener,
    scrapes: mpsc::SyncSender<Scrape>,
    limits: Limits,
    latest: Latest,
) {
    let permits = Arc::new(Semaphore::new(limits.connections));
    while let Ok(permit) = permits.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (scrapes, (progress, taken)) = (scrapes.clone(), watch::channel(()));
        let latest = latest.clone();
        let service = service_fn(move |request| {
            answer(request, scrapes.clone(), latest.clone(), progress.clone())
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(MAX_REQUEST_TIME)
            .keep_alive(false)
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service);
        // Errors on a connection concern only that client, so they are ignored.
        let connection = tokio::spawn(tokio::time::timeout(MAX_CONNECTION_TIME, connection));
        tokio::spawn(async move {
            until_over_or_stalled(taken, limits.stall).await;
            connection.abort();
            drop(permit);
        });
    }
}

/// `taken` changes with each piece of the answer, and closes with the connection. The first piece
/// has no time limit, since it waits for the sweep.
async fn until_over_or_stalled(mut taken: watch::Receiver<()>, stall: Duration) {
    if taken.changed().await.is_ok() {
        while let Ok(Ok(())) = tokio::time::timeout(stall, taken.changed()).await {}
    }
}

async fn answer<B>(
    request: Request<B>,
    scrapes: mpsc::SyncSender<Scrape>,
    latest: Latest,
    progress: watch::Sender<()>,
) -> Result<Response<Pieces>, Infallible> {
    let (status, text) = match (request.method(), request.uri().path()) {
        (&Method::GET | &Method::HEAD, "/metrics") => {
            // If the queue is full, the sender is dropped, which ends the wait.
            let (scrape, swept) = oneshot::channel();
            let _ = scrapes.try_send(scrape);
            let _ = tokio::time::timeout(sweep_wait(request.headers()), swept).await;
            let page = latest.borrow().clone();
            return Ok(metrics(page, takes_gzip(request.headers()), progress));
        }
        (&Method::GET | &Method::HEAD, "/") => (StatusCode::OK, "See /metrics.\n"),
        (&Method::GET | &Method::HEAD, _) => (StatusCode::NOT_FOUND, "See /metrics.\n"),
        _ => (StatusCode::METHOD_NOT_ALLOWED, "Only GET is offered.\n"),
    };
    Ok(response(status, Pieces::of_text(text, progress)))
}

fn sweep_wait(headers: &HeaderMap) -> Duration {
    let timeout = || {
        let seconds: f64 =
            headers.get("x-prometheus-scrape-timeout-seconds")?.to_str().ok()?.parse().ok()?;
        Duration::try_from_secs_f64(seconds / 2.0).ok()
    };
    timeout().map_or(MAX_SWEEP_WAIT, |half| half.min(MAX_SWEEP_WAIT))
}

fn metrics(page: Packed, is_gzip: bool, progress: watch::Sender<()>) -> Response<Pieces> {
    let mut response = response(StatusCode::OK, page.body(is_gzip, progress));
    response.headers_mut().insert(VARY, ACCEPT_ENCODING.into());
    if is_gzip {
        response.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    response
}

fn response(status: StatusCode, body: Pieces) -> Response<Pieces> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let format = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, format);
    response
}

/// Whether Accept-Encoding names gzip, with a weight other than 0 (RFC 9110, 12.5.3).
fn takes_gzip(headers: &HeaderMap) -> bool {
    let lists = headers.get_all(ACCEPT_ENCODING).iter().filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).any(|coding| {
        let (name, weight) = coding.split_once(';').unwrap_or((coding, ""));
        let is_refused = weight.split_once('=').is_some_and(|(_, q)| q.trim().parse() == Ok(0.0));
        name.trim().eq_ignore_ascii_case("gzip") && !is_refused
    })
}

#[cfg(test)]
mod tests {
    use std::io::{self, Read, Write};
    use std::net::TcpStream;

    use super::*;

    #[test]
    fn a_sweep_that_does_not_end_leaves_the_last_page() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let page = Packed::new(|out| Ok(out.write_all(b"old page")?)).unwrap();
        let _unanswered = spawn(listener, LIMITS, watch::channel(page).1).unwrap();
        let request = "GET /metrics HTTP/1.0\r\nX-Prometheus-Scrape-Timeout-Seconds: 0.1\r\n\r\n";
        stream.write_all(request.as_bytes()).unwrap();
        assert!(io::read_to_string(stream).unwrap().ends_with("old page"));
    }

    /// There is room for one client, so the second is answered only when the first is dropped.
    #[test]
    fn a_scraper_that_stalls_is_dropped() {
        // More than the kernel buffers for a connection.
        const LENGTH: usize = 16 << 20;
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let limits = Limits { connections: 1, stall: Duration::from_millis(100) };
        let page = Packed::new(|out| Ok(out.write_all(&vec![0; LENGTH])?)).unwrap();
        let scrapes = spawn(listener, limits, watch::channel(page).1).unwrap();
        let get = |path| {
            let mut stream = TcpStream::connect(address).unwrap();
            stream.set_read_timeout(Some(MAX_CONNECTION_TIME / 2)).unwrap();
            stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
            stream
        };

        let mut stalled = get("/metrics");
        assert!(scrapes.recv().unwrap().send(()).is_ok());
        assert!(io::read_to_string(get("/")).unwrap().ends_with("See /metrics.\n"));
        let mut received = Vec::new();
        stalled.read_to_end(&mut received).unwrap();
        assert!(received.starts_with(b"HTTP/1.0 200") && received.len() < LENGTH);
    }
}
