//! A client that writes to Karmada continuously, and records each acknowledged write.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::config::Kubeconfig;
use kube::{Api, Config};

use crate::e2e::admin;
use crate::kubectl::Kubectl;
use crate::site::Site;

pub struct Writer {
    is_done: Arc<AtomicBool>,
    thread: JoinHandle<(Vec<String>, Duration)>,
}

impl Writer {
    /// After a failure, the client reads the admin kubeconfig again, like a program that mounts the Secret.
    pub fn start(site: &Site) -> Self {
        let host = Kubectl::clone(site);
        Self::spawn(move || host.secret("demo-karmada-admin", "value"))
    }

    pub fn with_kubeconfig(karmada: &Kubectl) -> Self {
        let kubeconfig = karmada.flattened();
        Self::spawn(move || kubeconfig.clone())
    }

    fn spawn(kubeconfig: impl Fn() -> String + Send + 'static) -> Self {
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let is_done = Arc::new(AtomicBool::new(false));
        let stop = is_done.clone();
        Self { is_done, thread: std::thread::spawn(move || write(kubeconfig, &stop)) }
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

#[tokio::main(flavor = "current_thread")]
async fn write(kubeconfig: impl Fn() -> String, is_done: &AtomicBool) -> (Vec<String>, Duration) {
    let connect = async || {
        let mut config =
            Config::from_custom_kubeconfig(Kubeconfig::from_yaml(&kubeconfig()).ok()?, &Default::default())
                .await
                .ok()?;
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
