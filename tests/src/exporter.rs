//! Runs `ibfabric export`, and reads its metrics.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::{Background, Shell};

/// Sends an HTTP GET with these header lines, and returns the headers and the body of the response.
pub fn fetch(address: &str, path: &str, headers: &str) -> std::io::Result<(String, Vec<u8>)> {
    let (mut stream, mut answer) = (TcpStream::connect(address)?, Vec::new());
    stream.set_read_timeout(Some(Duration::from_secs(60)))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n{headers}\r\n").as_bytes())?;
    stream.read_to_end(&mut answer)?;
    let end = answer.windows(4).position(|bytes| bytes == b"\r\n\r\n");
    let body = answer.split_off(end.ok_or(std::io::ErrorKind::UnexpectedEof)? + 4);
    Ok((String::from_utf8(answer).unwrap(), body))
}

/// Sends an HTTP GET, and returns the status code and the body of the response.
pub fn get(address: &str, path: &str) -> std::io::Result<(u16, String)> {
    let (head, body) = fetch(address, path, "")?;
    Ok((head[9..12].parse().unwrap(), String::from_utf8(body).unwrap()))
}

/// The value of the one sample of `name` that has all these labels.
#[track_caller]
pub fn sample(page: &str, name: &str, labels: &[&str]) -> Option<f64> {
    let is_wanted = |line: &&str| {
        line.split(['{', ' ']).next() == Some(name)
            && labels.iter().all(|label| line.contains(label))
    };
    let lines: Vec<_> = page.lines().filter(is_wanted).collect();
    assert!(lines.len() < 2, "{lines:#?}");
    lines.first().map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
}

/// A running `ibfabric export`.
#[derive(Debug)]
pub struct Exporter {
    /// The exporter's process.
    pub process: Background,
    /// The address and port on which the exporter listens.
    pub address: String,
}

impl Exporter {
    /// Starts the exporter on a free port of the loopback address, and waits until it listens.
    pub fn start(shell: &Shell, options: &str) -> Self {
        let mut process =
            shell.spawn_ours(&format!("ibfabric export --listen 127.0.0.1:0 {options}"));
        let said = process.wait_for("/metrics");
        let address = said.split("http://").nth(1).unwrap().split('/').next().unwrap().to_owned();
        Self { process, address }
    }

    /// Fetches the page of metrics.
    pub fn scrape(&self) -> String {
        let (status, page) = get(&self.address, "/metrics").unwrap();
        assert_eq!(status, 200, "{}", self.process.output());
        page
    }
}
