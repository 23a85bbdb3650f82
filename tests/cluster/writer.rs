//! A client that writes to Karmada continuously, and records each acknowledged write.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::config::Kubeconfig;
use kube::{Api, Client, Config};

use crate::e2e::admin;
use crate::site::Site;

pub struct Writer {
    is_done: Arc<AtomicBool>,
    thread: JoinHandle<(Vec<String>, Duration)>,
}

impl Writer {
    pub fn start(site: &Site) -> Self {
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let (is_done, namespace) = (Arc::new(AtomicBool::new(false)), site.namespace.clone());
        let stop = is_done.clone();
        Self { is_done, thread: std::thread::spawn(move || write(&namespace, &stop)) }
    }

    /// Checks that no acknowledged write was lost. Returns the longest time between two acknowledged writes.
    #[track_caller]
    pub fn finish(self, site: &Site) -> Duration {
        self.is_done.store(true, Ordering::Relaxed);
        let (acknowledged, longest) = self.thread.join().unwrap();
        let stored =
            admin(site, "demo", "value").run("get configmaps -n kube-public -o jsonpath={.items[*].metadata.name}");
        let stored: BTreeSet<_> = stored.split(' ').collect();
        assert!(acknowledged.len() > 10 && acknowledged.iter().all(|name| stored.contains(name.as_str())));
        println!("{} writes were acknowledged and kept; the longest wait was {longest:.1?}", acknowledged.len());
        longest
    }
}

/// After a failure, the client reads the admin kubeconfig again, like a program that mounts the Secret.
#[tokio::main(flavor = "current_thread")]
async fn write(namespace: &str, is_done: &AtomicBool) -> (Vec<String>, Duration) {
    let secrets: Api<Secret> = Api::namespaced(Client::try_default().await.unwrap(), namespace);
    let connect = async || {
        let data = serde_json::json!(secrets.get("demo-karmada-admin").await.ok()?.data);
        let text = String::from_utf8(BASE64_STANDARD.decode(data["value"].as_str()?).ok()?).ok()?;
        let mut config =
            Config::from_custom_kubeconfig(Kubeconfig::from_yaml(&text).ok()?, &Default::default()).await.ok()?;
        config.default_retry = false;
        Some(Api::<ConfigMap>::namespaced(config.try_into().ok()?, "kube-public"))
    };
    let (mut karmada, mut acknowledged, mut last, mut longest) =
        (connect().await.unwrap(), Vec::new(), Instant::now(), Duration::ZERO);
    while !is_done.load(Ordering::Relaxed) {
        let mut object = ConfigMap::default();
        object.metadata.generate_name = Some("write-".into());
        match tokio::time::timeout(Duration::from_secs(2), karmada.create(&Default::default(), &object)).await {
            Ok(Ok(created)) => {
                acknowledged.extend(created.metadata.name);
                (longest, last) = (longest.max(last.elapsed()), Instant::now());
            }
            _ => karmada = connect().await.unwrap_or(karmada),
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    (acknowledged, longest.max(last.elapsed()))
}
