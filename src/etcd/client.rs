//! etcd's JSON gateway, which needs no generated gRPC code. It writes 64-bit numbers as text and leaves out zeros.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::pki::Files;
use crate::web;

const QUICK: Duration = Duration::from_secs(2);
const DEADLINE: Duration = Duration::from_secs(10);
const DEFRAGMENTING: Duration = Duration::from_mins(3);
/// Of one message of a snapshot, which holds 32 KiB.
const MAX_LINE: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
#[error("etcd: {0}")]
pub struct Error(String);

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        Self(web::cause(&error))
    }
}

pub struct Client(reqwest::Client);

#[derive(Clone, Debug, Default)]
pub struct Status {
    pub is_leader: bool,
    pub has_leader: bool,
    pub revision: u64,
    pub size: u64,
    pub in_use: u64,
    pub is_out_of_space: bool,
}

#[derive(Deserialize)]
pub struct Listed {
    #[serde(rename = "ID")]
    pub id: String,
    #[serde(rename = "peerURLs")]
    pub peer_urls: Vec<String>,
    #[serde(rename = "isLearner", default)]
    pub is_learner: bool,
}

/// Each call takes the client URL of the member to ask.
impl Client {
    pub fn new(files: &Files) -> Result<Self, Error> {
        let file = |name: &str| files.get(name).map_or("", String::as_str);
        let identity =
            reqwest::Identity::from_pem([file("etcd-client.crt"), file("etcd-client.key")].concat().as_bytes())?;
        let roots = reqwest::Certificate::from_pem_bundle(file("etcd-ca.crt").as_bytes())?;
        let builder = reqwest::Client::builder().no_proxy().tls_certs_only(roots).identity(identity);
        Ok(Self(builder.connect_timeout(QUICK).read_timeout(DEFRAGMENTING).build()?))
    }

    pub async fn status(&self, url: &str) -> Result<Status, Error> {
        let status: Value = self.call(url, "maintenance/status", json!({}), QUICK).await?;
        Ok(Status {
            is_leader: status["leader"] == status["header"]["member_id"],
            has_leader: number(&status["leader"]) != 0,
            revision: number(&status["header"]["revision"]),
            size: number(&status["dbSize"]),
            in_use: number(&status["dbSizeInUse"]),
            is_out_of_space: status["errors"].to_string().contains("NOSPACE"),
        })
    }

    /// As a quorum has them now.
    pub async fn members(&self, url: &str) -> Result<Vec<Listed>, Error> {
        #[derive(Deserialize)]
        struct List {
            members: Vec<Listed>,
        }
        Ok(self.call::<List>(url, "cluster/member/list", json!({"linearizable": true}), QUICK).await?.members)
    }

    /// A member refuses while it takes a peer for down, which it can do for good after that peer's restart. So the
    /// others are asked too.
    async fn reconfigure(&self, url: &str, others: &[String], path: &str, request: Value) -> Result<(), Error> {
        let ask = |url| self.order(url, path, request.clone());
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
        self.order(url, "cluster/member/promote", json!({"ID": id})).await
    }

    pub async fn remove(&self, url: &str, others: &[String], id: &str) -> Result<(), Error> {
        self.reconfigure(url, others, "cluster/member/remove", json!({"ID": id})).await
    }

    pub async fn move_leader(&self, leader_url: &str, id: &str) -> Result<(), Error> {
        self.order(leader_url, "maintenance/transfer-leadership", json!({"targetID": id})).await
    }

    pub async fn compact(&self, url: &str, revision: u64) -> Result<(), Error> {
        match self
            .call::<Value>(
                url,
                "kv/compaction",
                json!({"revision": revision.to_string(), "physical": true}),
                DEFRAGMENTING,
            )
            .await
        {
            Err(error) if !error.0.contains("has been compacted") => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn defragment(&self, url: &str) -> Result<(), Error> {
        self.call::<Value>(url, "maintenance/defragment", json!({}), DEFRAGMENTING).await.map(drop)
    }

    pub async fn clear_space_alarms(&self, url: &str) -> Result<(), Error> {
        let raised: Value = self.call(url, "maintenance/alarm", json!({"action": "GET"}), DEADLINE).await?;
        for alarm in raised["alarms"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|alarm| alarm["alarm"] == "NOSPACE")
            .collect::<Vec<_>>()
        {
            self.order(
                url,
                "maintenance/alarm",
                json!({"action": "DEACTIVATE", "memberID": alarm["memberID"], "alarm": "NOSPACE"}),
            )
            .await?;
        }
        Ok(())
    }

    pub async fn snapshot(&self, url: &str) -> Result<Snapshot, Error> {
        let response =
            self.0.post(format!("{url}/v3/maintenance/snapshot")).body("{}").send().await?.error_for_status()?;
        Ok(Snapshot { response, buffer: Vec::new() })
    }

    async fn order(&self, url: &str, path: &str, body: Value) -> Result<(), Error> {
        self.call::<Value>(url, path, body, DEADLINE).await.map(drop)
    }

    async fn call<T: DeserializeOwned>(
        &self,
        url: &str,
        path: &str,
        body: Value,
        deadline: Duration,
    ) -> Result<T, Error> {
        let response = self.0.post(format!("{url}/v3/{path}")).body(body.to_string()).timeout(deadline).send().await?;
        let (code, answer) =
            (response.status(), serde_json::from_slice::<Value>(&response.bytes().await?).unwrap_or_default());
        if !code.is_success() {
            return Err(Error(answer["message"].as_str().map_or(code.to_string(), Into::into)));
        }
        serde_json::from_value(answer).map_err(|_| Error(format!("its answer to {path} is not as expected")))
    }
}

/// The database in pieces, and then its SHA-256.
pub struct Snapshot {
    response: reqwest::Response,
    buffer: Vec<u8>,
}

impl Snapshot {
    /// A piece, and how much of the database is still to come.
    pub async fn next(&mut self) -> Result<Option<(Vec<u8>, u64)>, Error> {
        let end = loop {
            if let Some(end) = self.buffer.iter().position(|byte| *byte == b'\n') {
                break end;
            }
            match self.response.chunk().await?.filter(|_| self.buffer.len() < MAX_LINE) {
                Some(chunk) => self.buffer.extend_from_slice(&chunk),
                None => return Ok(None),
            }
        };
        let message: Value = serde_json::from_slice(self.buffer.drain(..=end).as_slice()).unwrap_or_default();
        let piece = message["result"]["blob"].as_str().and_then(|blob| BASE64_STANDARD.decode(blob).ok());
        let broken = || {
            Error(format!(
                "the snapshot broke off: {}",
                message["error"]["message"].as_str().unwrap_or("no reason given")
            ))
        };
        Ok(Some((piece.ok_or_else(broken)?, number(&message["result"]["remaining_bytes"]))))
    }
}

fn number(value: &Value) -> u64 {
    value.as_str().and_then(|text| text.parse().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use axum::extract::Path;
    use axum::http::StatusCode;
    use axum::routing::post;

    use super::*;

    /// No real etcd can be brought to doubt a healthy peer at will.
    #[tokio::test]
    async fn only_a_member_that_doubts_a_peer_is_passed_over() {
        let answer = async |Path((member, _)): Path<(String, String)>| match member.as_str() {
            "willing" => (StatusCode::OK, "{}"),
            "doubting" => (StatusCode::SERVICE_UNAVAILABLE, r#"{"message": "etcdserver: unhealthy cluster"}"#),
            _ => (StatusCode::BAD_REQUEST, r#"{"message": "etcdserver: Peer URLs already exists"}"#),
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let members = axum::Router::new().route("/{member}/v3/cluster/member/{change}", post(answer));
        tokio::spawn(axum::serve(listener, members).into_future());

        let client = Client(web::client().no_proxy().build().unwrap());
        for (members, is_done) in [
            (["willing", "refusing", "refusing"], true),
            (["doubting", "doubting", "willing"], true),
            (["doubting", "doubting", "doubting"], false),
            (["refusing", "willing", "willing"], false),
        ] {
            let [first, others @ ..] = members.map(|member| format!("http://{address}/{member}"));
            assert_eq!(client.add_learner(&first, &others, "https://new").await.is_ok(), is_done, "{members:?}");
            assert_eq!(client.remove(&first, &others, "1").await.is_ok(), is_done, "{members:?}");
        }
    }
}
