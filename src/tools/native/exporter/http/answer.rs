//! From the bytes of a request to those of its answer.

use std::io::{Cursor, Read};
use std::time::Instant;

use crate::tools::native::exporter::exposition::CONTENT_TYPE;
use crate::tools::native::exporter::page::{Body, Encoding, Page};

pub const MAX_REQUEST_BYTES: usize = 8192;
const MAX_HEADERS: usize = 64;

pub struct Answer {
    status: &'static str,
    headers: String,
    body: Body,
}

impl Answer {
    fn text(status: &'static str, text: &'static str) -> Self {
        let body = Body { length: text.len(), bytes: Box::new(text.as_bytes()) };
        Self { status, headers: String::new(), body }
            .with("Content-Type", "text/plain; charset=utf-8")
    }

    fn with(self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }

    pub fn too_slow() -> Self {
        Self::text("408 Request Timeout", "The request took too long to arrive.\n")
    }

    fn metrics(page: Option<&Page>, encoding: Encoding, now: Instant) -> Self {
        let Some(Ok(body)) = page.map(|page| page.body(encoding, now)) else {
            return Self::text("503 Service Unavailable", "The first collection is under way.\n")
                .with("Retry-After", "1");
        };
        let answer = Self { status: "200 OK", headers: String::new(), body }
            .with("Content-Type", CONTENT_TYPE)
            .with("Vary", "Accept-Encoding");
        match encoding {
            Encoding::Gzip => answer.with("Content-Encoding", "gzip"),
            Encoding::Plain => answer,
        }
    }

    /// The answer to what has been received; `None` while the request is incomplete.
    pub fn to(received: &[u8], page: Option<&Page>, now: Instant) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(received) {
            Ok(httparse::Status::Complete(_)) => Some(Self::route(&request, page, now)),
            Ok(httparse::Status::Partial) if received.len() < MAX_REQUEST_BYTES => None,
            Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => Some(
                Self::text("431 Request Header Fields Too Large", "The request is too large.\n"),
            ),
            Err(_) => Some(Self::text("400 Bad Request", "That is not an HTTP/1 request.\n")),
        }
    }

    fn route(request: &httparse::Request, page: Option<&Page>, now: Instant) -> Self {
        let path = request.path.and_then(|target| target.split('?').next());
        let mut answer = match (request.method, path) {
            (Some("GET" | "HEAD"), Some("/metrics")) => Self::metrics(page, encoding(request), now),
            (Some("GET" | "HEAD"), Some("/")) => {
                Self::text("200 OK", "This is ibdiag's exporter. The metrics are at /metrics.\n")
            }
            (Some("GET" | "HEAD"), _) => Self::text("404 Not Found", "Try /metrics.\n"),
            _ => Self::text("405 Method Not Allowed", "Use GET.\n").with("Allow", "GET, HEAD"),
        };
        if request.method == Some("HEAD") {
            answer.body.bytes = Box::new(std::io::empty());
        }
        answer
    }

    pub fn into_bytes(self) -> Box<dyn Read + Send> {
        let Self { status, headers, body: Body { length, bytes } } = self;
        let head = format!(
            "HTTP/1.1 {status}\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n"
        );
        Box::new(Cursor::new(head).chain(bytes))
    }
}

fn encoding(request: &httparse::Request) -> Encoding {
    let offers_gzip = |offer: &str| {
        let mut parts = offer.split([';', '=']).map(str::trim);
        let is_gzip = parts.next().is_some_and(|coding| coding.eq_ignore_ascii_case("gzip"));
        is_gzip && parts.nth(1).is_none_or(|quality| quality.parse() != Ok(0.0))
    };
    let accepted = request
        .headers
        .iter()
        .filter(|header| header.name.eq_ignore_ascii_case("accept-encoding"))
        .any(|header| String::from_utf8_lossy(header.value).split(',').any(offers_gzip));
    if accepted { Encoding::Gzip } else { Encoding::Plain }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(request: &str) -> Option<String> {
        let page = Page::new(Instant::now(), |out| writeln!(out, "metric 1")).unwrap();
        let mut bytes = Vec::new();
        let answer = Answer::to(request.as_bytes(), Some(&page), Instant::now())?;
        answer.into_bytes().read_to_end(&mut bytes).unwrap();
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    #[test]
    fn each_request_gets_its_status() {
        let long = format!("GET /{}", "x".repeat(MAX_REQUEST_BYTES));
        let crowded = format!("GET / HTTP/1.1\r\n{}\r\n", "A: b\r\n".repeat(MAX_HEADERS + 1));
        for (request, status) in [
            ("GET /metrics?x=1 HTTP/1.0\r\n\r\n", "200"),
            ("GET / HTTP/1.1\n\n", "200"),
            ("GET /other HTTP/1.1\r\n\r\n", "404"),
            ("POST /metrics HTTP/1.1\r\nContent-Length: 99\r\n\r\n", "405"),
            ("\x16\x03\x01", "400"),
            (&long, "431"),
            (&crowded, "431"),
        ] {
            assert_eq!(&answer(request).unwrap()[9..12], status, "{request:.40}");
        }
        assert_eq!(answer("GET /metrics HTTP/1.1\r\nHost:"), None);
    }

    #[test]
    fn gzip_goes_only_to_clients_that_accept_it() {
        for (offer, expected) in
            [("gzip", true), ("br, GZIP;q=0.5", true), ("gzip; q=0", false), ("identity", false)]
        {
            let text =
                answer(&format!("GET /metrics HTTP/1.1\r\naccept-encoding: {offer}\r\n\r\n"));
            assert_eq!(text.unwrap().contains("Content-Encoding: gzip"), expected, "{offer}");
        }
    }

    #[test]
    fn head_has_no_body() {
        assert!(answer("HEAD /metrics HTTP/1.1\r\n\r\n").unwrap().ends_with("close\r\n\r\n"));
    }

    #[test]
    fn a_scrape_does_not_wait_for_the_first_collection() {
        let answer = Answer::to(b"GET /metrics HTTP/1.1\r\n\r\n", None, Instant::now()).unwrap();
        assert_eq!(answer.status, "503 Service Unavailable");
    }
}
