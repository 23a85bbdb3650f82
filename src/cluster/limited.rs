//! Limits what an API server can make the operator read. kube itself reads a reply of any size.

use std::error::Error;

use bytes::Bytes;
use futures::StreamExt;
use http_body_util::{BodyStream, StreamBody};
use kube::client::Body;

use crate::memory::ParsedSize;

/// The limit for one reply, or for one event of a watch.
const MAX_BYTES: usize = 64 << 20;
/// kube panics if the path and the server's address together exceed 64 KiB.
const MAX_PATH: usize = 32 << 10;
pub const TOO_LARGE: &str = "the reply is larger than";

pub type BoxError = Box<dyn Error + Send + Sync>;

/// Wraps a client so that replies to kube's own calls, such as watches, are limited too.
pub fn client(inner: kube::Client) -> kube::Client {
    let namespace = inner.default_namespace().to_owned();
    let send = move |request: http::Request<Body>| {
        let inner = inner.clone();
        async move {
            let is_watch = request.uri().query().is_some_and(|query| query.split('&').any(|part| part == "watch=true"));
            let response = inner.send(self::request(request).map_err(kube::Error::Service)?).await?;
            let has_events = is_watch && response.status().is_success();
            Ok::<_, kube::Error>(response.map(|reply| body(reply, has_events)))
        }
    };
    kube::Client::new(tower::service_fn(send), namespace)
}

/// Limits the URL's length. A server chooses parts of it, such as names and the token for the next page.
pub fn request<B>(request: http::Request<B>) -> Result<http::Request<B>, BoxError> {
    let length = request.uri().path_and_query().map_or(0, |path| path.as_str().len());
    if length > MAX_PATH { Err(format!("its URL is longer than {} KiB", MAX_PATH >> 10).into()) } else { Ok(request) }
}

/// Wraps a body so that it fails once it is too large. With `has_events`, the limit applies to each line.
pub fn body(body: Body, has_events: bool) -> impl http_body_util::BodyExt<Data = Bytes, Error = BoxError> + Send {
    let (mut length, mut size) = (0, ParsedSize::default());
    StreamBody::new(BodyStream::new(body).map(move |frame| {
        let frame = frame?;
        let data = frame.data_ref().map_or(&[][..], |data| data);
        for piece in data.split_inclusive(|byte| has_events && *byte == b'\n') {
            length += piece.len();
            if length > MAX_BYTES {
                return Err(format!("{TOO_LARGE} {} MiB", MAX_BYTES >> 20).into());
            }
            size.accept(piece)?;
            if has_events && piece.ends_with(b"\n") {
                (length, size) = Default::default();
            }
        }
        Ok(frame)
    }))
}
