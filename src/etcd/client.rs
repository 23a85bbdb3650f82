//! A client for etcd's JSON gateway, which needs no generated gRPC code. The gateway writes 64-bit numbers as strings,
//! and omits fields that are zero.
//!
//! A tenant chooses etcd's image, so no reply is trusted to be small or well formed.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::desired::ETCD_CLIENT_FILES;
use crate::observed::etcd::{Listed, Status};
use crate::pki::SecretData;
use crate::web;

const SHORT_DEADLINE: Duration = Duration::from_secs(2);
const DEADLINE: Duration = Duration::from_secs(10);
/// The timeout of calls that read or write the whole database.
const LONG_DEADLINE: Duration = Duration::from_mins(3);
/// Real replies are under 2 kB.
const MAX_REPLY: usize = 1 << 20;
/// The size limit of one snapshot message. A real message holds 32 KiB.
const MAX_LINE: usize = 4 << 20;
/// The keys of Karmada's namespace and of its Work CRD. Either one shows that Karmada has run on the data.
const KARMADA_KEYS: [&str; 2] = [
    "/registry/namespaces/karmada-system",
    "/registry/apiextensions.k8s.io/customresourcedefinitions/works.work.karmada.io",
];

#[derive(Debug, thiserror::Error)]
#[error("etcd: {0}")]
pub struct Error(String);

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        Self(web::cause(&error))
    }
}

pub struct Client(reqwest::Client);

/// A checksum of every key and value from the last compaction up to one revision.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Hash {
    #[serde(default)]
    pub hash: u32,
    #[serde(default)]
    pub compact_revision: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    member_id: Number,
    revision: Number,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Number(u64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(serde::de::Error::custom)
    }
}

/// Each call takes the client URL of the member to ask.
impl Client {
    pub fn new(files: &SecretData) -> Result<Self, Error> {
        let [ca, certificate, key] = ETCD_CLIENT_FILES.map(|name| files.get(name).map_or("", String::as_str));
        let identity = reqwest::Identity::from_pem([certificate, key].join("\n").as_bytes())?;
        let roots = reqwest::Certificate::from_pem_bundle(ca.as_bytes())?;
        Self::build(reqwest::Client::builder().tls_certs_only(roots).identity(identity))
    }

    fn build(builder: reqwest::ClientBuilder) -> Result<Self, Error> {
        let builder = builder.no_proxy().redirect(reqwest::redirect::Policy::none());
        Ok(Self(builder.connect_timeout(SHORT_DEADLINE).read_timeout(LONG_DEADLINE).build()?))
    }

    pub async fn status(&self, url: &str) -> Result<Status, Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Reply {
            header: Header,
            leader: Number,
            db_size: Number,
            db_size_in_use: Number,
            errors: Vec<String>,
        }
        let reply: Reply = self.call(url, "maintenance/status", json!({}), SHORT_DEADLINE).await?;
        let has_leader = reply.leader.0 != 0;
        Ok(Status {
            is_leader: has_leader && reply.leader == reply.header.member_id,
            has_leader,
            revision: reply.header.revision.0,
            size: reply.db_size.0,
            in_use: reply.db_size_in_use.0,
            is_out_of_space: reply.errors.iter().any(|error| error.contains("NOSPACE")),
        })
    }

    pub async fn member_id(&self, url: &str) -> Result<u64, Error> {
        #[derive(Deserialize)]
        struct Reply {
            header: Header,
        }
        Ok(self.call::<Reply>(url, "maintenance/status", json!({}), DEADLINE).await?.header.member_id.0)
    }

    pub async fn hash(&self, url: &str, revision: u64) -> Result<Hash, Error> {
        self.call(url, "maintenance/hashkv", json!({"revision": revision.to_string()}), LONG_DEADLINE).await
    }

    /// Returns false for an etcd that has started on empty volumes.
    pub async fn holds_karmada(&self, url: &str) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Reply {
            #[serde(default)]
            count: Number,
        }
        for key in KARMADA_KEYS {
            let request = json!({"key": BASE64_STANDARD.encode(key), "count_only": true});
            if self.call::<Reply>(url, "kv/range", request, DEADLINE).await?.count.0 > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Lists the members with a linearizable read, so the list is current and the call needs a quorum.
    pub async fn members(&self, url: &str) -> Result<Vec<Listed>, Error> {
        #[derive(Deserialize)]
        struct List {
            members: Vec<Listed>,
        }
        Ok(self.call::<List>(url, "cluster/member/list", json!({"linearizable": true}), SHORT_DEADLINE).await?.members)
    }

    /// A member refuses a change while it believes that a peer is down. After the peer restarts, the member can keep
    /// believing that indefinitely. So the other members are asked too.
    async fn reconfigure(&self, url: &str, others: &[String], path: &str, request: Value) -> Result<(), Error> {
        let ask = |url| self.command(url, path, request.clone());
        let mut answer = ask(url).await;
        for other in others {
            if answer.as_ref().is_err_and(|error| error.0.contains("unhealthy cluster")) {
                answer = ask(other).await;
            }
        }
        answer
    }

    pub async fn add_learner(&self, url: &str, others: &[String], peer_url: &str) -> Result<(), Error> {
        self.reconfigure(url, others, "cluster/member/add", json!({"peerURLs": [peer_url], "isLearner": true})).await
    }

    pub async fn promote(&self, url: &str, id: &str) -> Result<(), Error> {
        self.command(url, "cluster/member/promote", json!({"ID": id})).await
    }

    pub async fn remove(&self, url: &str, others: &[String], id: &str) -> Result<(), Error> {
        self.reconfigure(url, others, "cluster/member/remove", json!({"ID": id})).await
    }

    pub async fn move_leader(&self, leader_url: &str, id: &str) -> Result<(), Error> {
        self.command(leader_url, "maintenance/transfer-leadership", json!({"targetID": id})).await
    }

    pub async fn compact(&self, url: &str, revision: u64) -> Result<(), Error> {
        let request = json!({"revision": revision.to_string(), "physical": true});
        match self.call::<IgnoredAny>(url, "kv/compaction", request, LONG_DEADLINE).await {
            Err(error) if !error.0.contains("has been compacted") => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn defragment(&self, url: &str) -> Result<(), Error> {
        self.call::<IgnoredAny>(url, "maintenance/defragment", json!({}), LONG_DEADLINE).await.map(drop)
    }

    pub async fn clear_space_alarms(&self, url: &str) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Reply {
            #[serde(default)]
            alarms: Vec<Alarm>,
        }
        #[derive(Deserialize)]
        struct Alarm {
            #[serde(rename = "memberID")]
            member: Option<String>,
            alarm: Option<String>,
        }
        let mut raised: Reply = self.call(url, "maintenance/alarm", json!({"action": "GET"}), DEADLINE).await?;
        raised.alarms.retain(|raised| raised.alarm.as_deref() == Some("NOSPACE"));
        // Each member raises at most one alarm. The next call clears any that are left.
        for Alarm { member, alarm } in raised.alarms.into_iter().take(10) {
            let request = json!({"action": "DEACTIVATE", "memberID": member, "alarm": alarm});
            self.command(url, "maintenance/alarm", request).await?;
        }
        Ok(())
    }

    pub async fn snapshot(&self, url: &str) -> Result<Snapshot, Error> {
        let response =
            self.0.post(format!("{url}/v3/maintenance/snapshot")).body("{}").send().await?.error_for_status()?;
        Ok(Snapshot { response, buffer: Vec::new() })
    }

    async fn command(&self, url: &str, path: &str, body: Value) -> Result<(), Error> {
        self.call::<IgnoredAny>(url, path, body, DEADLINE).await.map(drop)
    }

    async fn call<T: DeserializeOwned>(
        &self,
        url: &str,
        path: &str,
        body: Value,
        deadline: Duration,
    ) -> Result<T, Error> {
        let response = self.0.post(format!("{url}/v3/{path}")).body(body.to_string()).timeout(deadline).send().await?;
        let code = response.status();
        let reply = web::read(response, MAX_REPLY).await;
        let reply = reply.map_err(|error| Error(format!("cannot read the reply to {path}: {error}")))?;
        if !code.is_success() {
            let refusal = serde_json::from_slice(&reply);
            return Err(Error(refusal.map_or(code.to_string(), |ErrorReply { message }| web::shortened(&message))));
        }
        serde_json::from_slice(&reply).map_err(|_| Error(format!("its answer to {path} is not as expected")))
    }
}

#[derive(Deserialize)]
struct ErrorReply {
    message: String,
}

/// One line of the snapshot stream. It has either a chunk or an error.
#[derive(Default, Deserialize)]
struct SnapshotMessage {
    result: Option<SnapshotChunk>,
    error: Option<ErrorReply>,
}

#[derive(Deserialize)]
struct SnapshotChunk {
    blob: String,
    remaining_bytes: Option<Number>,
}

/// A stream of the database in chunks, followed by its SHA-256.
pub struct Snapshot {
    response: reqwest::Response,
    buffer: Vec<u8>,
}

impl Snapshot {
    /// Returns the next chunk, and the number of bytes of the database that remain.
    pub async fn next(&mut self) -> Result<Option<(Vec<u8>, u64)>, Error> {
        let end = loop {
            if let Some(end) = self.buffer.iter().position(|byte| *byte == b'\n') {
                break end;
            }
            match self.response.chunk().await?.filter(|_| self.buffer.len() < MAX_LINE) {
                Some(chunk) => self.buffer.extend_from_slice(&chunk),
                None if self.buffer.is_empty() => return Ok(None),
                // The stream has ended inside a line, or the line is too long. The caller must not take that for the end.
                None => break self.buffer.len() - 1,
            }
        };
        let SnapshotMessage { result, error } =
            serde_json::from_slice(self.buffer.drain(..=end).as_slice()).unwrap_or_default();
        if let Some(chunk) = result
            && let Ok(bytes) = BASE64_STANDARD.decode(chunk.blob)
        {
            return Ok(Some((bytes, chunk.remaining_bytes.unwrap_or_default().0)));
        }
        let cause = error.map_or("no reason given".into(), |error| error.message);
        Err(Error(format!("the snapshot was interrupted: {cause}")))
    }
}

#[cfg(test)]
pub mod tests {
    use axum::body::Body;
    use axum::extract::Path;
    use axum::http::StatusCode;
    use axum::routing::post;

    use super::*;

    /// Serves replies that no real etcd gives on demand. Returns a client, and the server's URL.
    pub async fn mock(routes: axum::Router) -> (Client, String) {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, routes).into_future());
        (Client::build(web::client()).unwrap(), url)
    }

    #[tokio::test]
    async fn a_member_is_the_leader_only_if_it_names_itself() {
        for (reply, is_leader) in [
            ("{}", false),
            (r#"{"header": {"member_id": "0"}, "leader": "0"}"#, false),
            (r#"{"header": {"member_id": "7"}, "leader": "8"}"#, false),
            (r#"{"header": {"member_id": "7"}, "leader": "7"}"#, true),
        ] {
            let (client, url) = mock(axum::Router::new().route("/v3/maintenance/status", post(reply))).await;
            assert_eq!(client.status(&url).await.unwrap().is_leader, is_leader, "{reply}");
        }
    }

    #[tokio::test]
    async fn a_reply_without_end_is_refused() {
        let spaces = || futures::stream::repeat_with(|| Ok::<_, std::io::Error>(vec![b' '; 1 << 16]));
        let endless = post(async move || Body::from_stream(spaces()));
        let (client, url) = mock(axum::Router::new().route("/v3/maintenance/status", endless)).await;
        let error = client.status(&url).await.unwrap_err().to_string();
        assert!(error.contains("larger than 1 MiB"), "{error}");
    }

    /// This uses a mock, because a real etcd cannot be made to treat a healthy peer as down on demand.
    #[tokio::test]
    async fn the_next_member_is_asked_only_after_an_unhealthy_cluster_error() {
        let answer = async |Path((member, _)): Path<(String, String)>| match member.as_str() {
            "willing" => (StatusCode::OK, "{}"),
            "doubting" => (StatusCode::SERVICE_UNAVAILABLE, r#"{"message": "etcdserver: unhealthy cluster"}"#),
            _ => (StatusCode::BAD_REQUEST, r#"{"message": "etcdserver: Peer URLs already exists"}"#),
        };
        let (client, url) = mock(axum::Router::new().route("/{member}/v3/cluster/member/{change}", post(answer))).await;
        for (members, is_done) in [
            (["willing", "refusing", "refusing"], true),
            (["doubting", "doubting", "willing"], true),
            (["doubting", "doubting", "doubting"], false),
            (["refusing", "willing", "willing"], false),
        ] {
            let [first, others @ ..] = members.map(|member| format!("{url}/{member}"));
            assert_eq!(client.add_learner(&first, &others, "https://new").await.is_ok(), is_done, "{members:?}");
            assert_eq!(client.remove(&first, &others, "1").await.is_ok(), is_done, "{members:?}");
        }
    }

    #[tokio::test]
    async fn a_line_of_a_snapshot_is_a_chunk_or_an_error() {
        for (line, expected) in [
            (r#"{"result": {"header": {}, "remaining_bytes": "7", "blob": "YQ=="}}"#, Ok(7)),
            (r#"{"result": {"blob": "YQ=="}}"#, Ok(0)),
            (r#"{"error": {"code": 14, "message": "stopped"}}"#, Err("stopped")),
            (r#"{"result": {"blob": "?"}}"#, Err("no reason given")),
            (r#"{"result": {"blob": "Y"#, Err("no reason given")),
            ("<html>", Err("no reason given")),
        ] {
            for end in ["\n", ""] {
                let routes = axum::Router::new().route("/v3/maintenance/snapshot", post(format!("{line}{end}")));
                let (client, url) = mock(routes).await;
                let chunk = client.snapshot(&url).await.unwrap().next().await.map_err(|error| error.0);
                let expected = expected.map_err(|cause| format!("the snapshot was interrupted: {cause}"));
                assert_eq!(chunk, expected.map(|remaining| Some((b"a".to_vec(), remaining))), "{line}{end:?}");
            }
        }
    }
}
