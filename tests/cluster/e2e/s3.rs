//! A real S3 server for the tests of backups.

use std::process::{Child, Command, Stdio};

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use super::backups::store_key;
use crate::kubectl::{eventually, output};
use crate::site::Site;

/// SeaweedFS, with the bucket `backups`, which allows Object Lock, and one login. Its ports are fixed, so only one runs
/// at a time.
pub struct S3 {
    server: Child,
    pub folder: tempfile::TempDir,
    _ports: MutexGuard<'static, ()>,
}

impl S3 {
    pub fn start() -> Self {
        static PORTS: Mutex<()> = Mutex::new(());
        let (ports, folder) = (PORTS.lock(), tempfile::TempDir::new().unwrap());
        let login = json!({"identities": [{"name": "a", "credentials": [{"accessKey": "tester", "secretKey": "secret"}], "actions": ["Admin"]}]});
        std::fs::write(folder.path().join("s3.json"), login.to_string()).unwrap();
        let mut server = Command::new("weed");
        server.args("server -s3 -s3.config=s3.json -dir=. -master.volumeSizeLimitMB=64 -volume.max=100 -volume.port=8380 -master.telemetry=false -s3.domainName=s3.svc -ip".split(' ')).arg(Self::host());
        let server = server.current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let s3 = Self { server, folder, _ports: ports };
        eventually("the bucket exists", || {
            s3.request("", &["-X", "PUT", "-H", "x-amz-bucket-object-lock-enabled:true"]).is_ok()
                || s3.request("", &[]).is_ok()
        });
        s3
    }

    pub fn endpoint() -> String {
        format!("http://{}:8333", Self::host())
    }

    pub fn host() -> String {
        std::env::var("NODE_IP").unwrap()
    }

    pub fn request(&self, path: &str, more: &[&str]) -> Result<String, String> {
        let mut curl = Command::new("curl");
        curl.args(
            "-fsS -m 20 --aws-sigv4 aws:amz:us-east-1:s3 -u tester:secret -H x-amz-content-sha256:UNSIGNED-PAYLOAD"
                .split(' '),
        );
        output(curl.args(more).arg(format!("{}/backups{path}", Self::endpoint())).current_dir(&self.folder), "")
    }

    pub fn location(site: &Site, key: &str) -> Value {
        site.run("create secret generic s3 --from-literal AWS_ACCESS_KEY_ID=tester --from-literal AWS_SECRET_ACCESS_KEY=secret");
        store_key(site, "key", key);
        let s3 =
            json!({"endpoint": Self::endpoint(), "bucket": "backups", "prefix": "site/a", "secretRef": {"name": "s3"}});
        json!({"s3": s3, "keySecretRef": {"name": "key"}})
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
