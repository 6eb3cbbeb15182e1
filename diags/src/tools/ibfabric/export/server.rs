//! The HTTP side, on a thread of its own. It only passes scrapes on, and never touches the fabric.

use std::convert::Infallible;
use std::net::TcpListener;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Result;
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::{Semaphore, oneshot};

/// Further clients wait in the kernel's queue.
pub(super) const MAX_CONNECTIONS: usize = 64;
const MAX_REQUEST_TIME: Duration = Duration::from_secs(5);
/// A client that does not read its answer holds that in memory for no longer than this.
const MAX_CONNECTION_TIME: Duration = Duration::from_secs(120);

/// Where to send the page that one client waits for.
pub(super) type Scrape = oneshot::Sender<Bytes>;

/// Starts the server, and returns the scrapes as they come.
pub(super) fn spawn(listener: TcpListener) -> Result<mpsc::Receiver<Scrape>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = {
        let _within = runtime.enter();
        tokio::net::TcpListener::from_std(listener)?
    };
    let (scrapes, received) = mpsc::sync_channel(MAX_CONNECTIONS);
    std::thread::Builder::new().spawn(move || runtime.block_on(serve(listener, scrapes)))?;
    Ok(received)
}

async fn serve(listener: tokio::net::TcpListener, scrapes: mpsc::SyncSender<Scrape>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let scrapes = scrapes.clone();
        let service = service_fn(move |request| answer(request, scrapes.clone()));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(MAX_REQUEST_TIME)
            .keep_alive(false)
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(async move {
            // A connection that breaks is the client's business.
            let _ = tokio::time::timeout(MAX_CONNECTION_TIME, connection).await;
            drop(place);
        });
    }
}

async fn answer<B>(
    request: Request<B>,
    scrapes: mpsc::SyncSender<Scrape>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let (status, body) = match (request.method(), request.uri().path()) {
        (&Method::GET | &Method::HEAD, "/metrics") => {
            // If the queue is full, the sender is dropped, which ends the wait.
            let (scrape, page) = oneshot::channel();
            let _ = scrapes.try_send(scrape);
            match page.await {
                Ok(page) => (StatusCode::OK, page),
                Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "Too many scrapes wait.\n".into()),
            }
        }
        (&Method::GET | &Method::HEAD, "/") => (StatusCode::OK, "See /metrics.\n".into()),
        (&Method::GET | &Method::HEAD, _) => (StatusCode::NOT_FOUND, "See /metrics.\n".into()),
        _ => (StatusCode::METHOD_NOT_ALLOWED, "Only GET is offered.\n".into()),
    };
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    let format = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, format);
    Ok(response)
}
