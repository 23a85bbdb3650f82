//! Small HTTP servers, for responses that a test cannot get from a real server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// Starts an HTTPS server on `host` with the files `tls.crt` and `tls.key`, and returns its `host:port`. `answer` gets the
/// request line, and returns the body.
pub fn serve_tls(host: &str, folder: &Path, answer: impl Fn(&str) -> String + Send + 'static) -> String {
    let certificate = CertificateDer::from_pem_file(folder.join("tls.crt")).unwrap();
    let config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let key = PrivateKeyDer::from_pem_file(folder.join("tls.key")).unwrap();
    let (config, listener) =
        (Arc::new(config.with_single_cert(vec![certificate], key).unwrap()), TcpListener::bind((host, 0)).unwrap());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
            let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
            if let Some(body) =
                Vec::from_iter(lines.take_while(|line| !line.is_empty())).first().map(|line| answer(line))
            {
                let _ = write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        }
    });
    address
}

pub struct Request {
    /// The request line and the headers.
    pub head: Vec<String>,
    pub body: Vec<u8>,
    stream: TcpStream,
}

/// Starts the server, and returns its `host:port`.
pub fn serve(handle: impl Fn(Request) + Send + Sync + 'static) -> String {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || Request::read(stream).map(&*handle));
        }
    });
    address
}

impl Request {
    fn read(stream: TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let mut request = Self { head, body: Vec::new(), stream };
        request.head.first()?;
        request.body.resize(request.header("content-length").map_or(0, |length| length.parse().unwrap()), 0);
        reader.read_exact(&mut request.body).ok().map(|()| request)
    }

    pub fn path(&self) -> &str {
        self.head[0].split([' ', '?']).nth(1).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .iter()
            .filter_map(|line| line.split_once(": "))
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    /// `status` may be followed by header lines.
    pub fn answer(self, status: &str, body: &[u8]) {
        self.send(
            &[
                format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(),
                body,
            ]
            .concat(),
        );
    }

    /// Sends this request to the server at `address`, and returns the whole raw response.
    pub fn forward_to(&self, address: &str) -> Vec<u8> {
        let mut server = TcpStream::connect(address).unwrap();
        let head = format!("{}\r\nConnection: close\r\n\r\n", self.head.join("\r\n"));
        server.write_all(&[head.as_bytes(), &self.body].concat()).unwrap();
        let mut answer = Vec::new();
        server.read_to_end(&mut answer).unwrap();
        answer
    }

    pub fn send(mut self, bytes: &[u8]) {
        let _ = self.stream.write_all(bytes);
        let _ = self.stream.shutdown(Shutdown::Write);
    }
}
