//! A Karmada that is set up by hand, with the names of a Helm release `old`. Like the chart, it uses one certificate for
//! everything. Its etcd has no volume, so any restart of that pod loses the data.

use std::process::Command;

use serde_json::{Value, json};

use super::members::is_real;
use super::on_testbed;
use crate::kubectl::{Kubectl, eventually, object, output};
use crate::openssl;
use crate::site::Site;

const LOGIN: &str = "--kubeconfig=/pki/kubeconfig";
const DELEGATION: &str = "--authentication-kubeconfig=/pki/kubeconfig --authorization-kubeconfig=/pki/kubeconfig";
const SERVING: &str = "--tls-cert-file=/pki/tls.crt --tls-private-key-file=/pki/tls.key";

struct Installer<'a> {
    site: &'a Site,
    /// The registry and the tags, as in a KarmadaInstall.
    images: Value,
}

/// The namespace must have the pull Secret. Returns a client with the old administrator's kubeconfig, which uses the
/// node port of the old Service.
pub fn install(site: &Site, tag: &str) -> Kubectl {
    let installer = Installer { site, images: on_testbed(site, json!({"tag": tag})) };
    let karmada = installer.create_keys();
    installer.start_servers();
    eventually("the old API server answers", || {
        karmada.attempt("get --raw /readyz --request-timeout 2s", &[], "").is_ok()
    });
    installer.fill(&karmada);
    installer.start_controllers();
    site.run("wait deployments --all --for condition=Available --timeout 4m");
    karmada.run("wait apiservice/v1alpha1.cluster.karmada.io --for condition=Available --timeout 2m");
    karmada
}

impl Installer<'_> {
    fn create_keys(&self) -> Kubectl {
        let (site, folder, node) = (self.site, self.site.folder.path(), std::env::var("NODE_IP").unwrap());
        let names = format!("DNS:*.{}.svc,DNS:*.karmada-system.svc,IP:127.0.0.1,IP:{node}", site.namespace);
        let leaf = format!("-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName={names}");
        for (stem, subject, more) in [("ca", "/CN=ca", ""), ("tls", "/O=system:masters/CN=system:admin", &leaf)] {
            // Karmada's installers write their keys as PKCS #1.
            openssl::run(folder, &format!("genrsa -traditional -out {stem}.key 2048"));
            openssl::run(
                folder,
                &format!("req -x509 -key {stem}.key -out {stem}.crt -days 3650 -subj {subject} {more}"),
            );
        }
        self.expose("etcd", "etcd-client", json!({"ports": [{"port": 2379}]}));
        self.expose("old-apiserver", "old-apiserver", json!({"type": "NodePort", "ports": [{"port": 5443}]}));
        let node_port = &site.get("service/old-apiserver")["spec"]["ports"][0]["nodePort"];
        for (file, server) in [
            ("kubeconfig", format!("old-apiserver.{}.svc:5443", site.namespace)),
            ("old-admin", format!("{node}:{node_port}")),
        ] {
            let kubeconfig = json!({
                "clusters": [{"name": "old", "cluster": {"server": format!("https://{server}"), "certificate-authority": "ca.crt"}}],
                "users": [{"name": "old", "user": {"client-certificate": "tls.crt", "client-key": "tls.key"}}],
                "contexts": [{"name": "old", "context": {"cluster": "old", "user": "old"}}],
                "current-context": "old",
            });
            std::fs::write(site.file(file), kubeconfig.to_string()).unwrap();
        }
        let files = ["ca.crt", "ca.key", "tls.crt", "tls.key", "kubeconfig"]
            .map(|name| format!("--from-file={}", site.file(name).display()));
        site.run(&format!("create secret generic old-cert {}", files.join(" ")));
        Kubectl { kubeconfig: site.file("old-admin"), namespace: "default".into() }
    }

    fn start_servers(&self) {
        let etcd = "--listen-client-urls=https://0.0.0.0:2379 --advertise-client-urls=https://etcd-client:2379 --data-dir=/data/etcd \
                    --client-cert-auth=true --trusted-ca-file=/pki/ca.crt --cert-file=/pki/tls.crt --key-file=/pki/tls.key";
        self.run("StatefulSet", "etcd", "etcd", &self.images["etcd"]["tag"], etcd);
        let api = format!(
            "{} {SERVING} --secure-port=5443 --client-ca-file=/pki/ca.crt --authorization-mode=Node,RBAC \
             --service-account-issuer=https://old.example.com --service-account-key-file=/pki/tls.key \
             --service-account-signing-key-file=/pki/tls.key --service-cluster-ip-range=10.96.0.0/12 \
             --proxy-client-cert-file=/pki/tls.crt --proxy-client-key-file=/pki/tls.key \
             --requestheader-client-ca-file=/pki/ca.crt --requestheader-username-headers=X-Remote-User \
             --requestheader-group-headers=X-Remote-Group --requestheader-allowed-names=system:admin",
            self.etcd_client()
        );
        self.run("Deployment", "old-apiserver", "kube-apiserver", &self.images["kubernetes"]["tag"], &api);
    }

    fn start_controllers(&self) {
        let signer = format!(
            "{LOGIN} {DELEGATION} --cluster-signing-cert-file=/pki/ca.crt --cluster-signing-key-file=/pki/ca.key \
             --service-account-private-key-file=/pki/tls.key --controllers=namespace,garbagecollector,serviceaccount-token"
        );
        let name = "kube-controller-manager";
        self.run("Deployment", &format!("old-{name}"), name, &self.images["kubernetes"]["tag"], &signer);
        let probes = format!("{LOGIN} --health-probe-bind-address=:10351");
        for (name, flags) in [
            (
                "aggregated-apiserver",
                format!("{LOGIN} {DELEGATION} {SERVING} {} --secure-port=8443", self.etcd_client()),
            ),
            ("webhook", format!("{LOGIN} --cert-dir=/pki --secure-port=8443")),
            ("controller-manager", probes.clone()),
            ("scheduler", probes),
        ] {
            self.run("Deployment", &format!("old-{name}"), &format!("karmada-{name}"), &self.images["tag"], &flags);
        }
        for name in ["old-aggregated-apiserver", "old-webhook"] {
            self.expose(name, name, json!({"ports": [{"port": 443, "targetPort": 8443}]}));
        }
    }

    /// Creates what an installer puts inside Karmada. The webhook and the user `colleague` are not among the operator's.
    fn fill(&self, karmada: &Kubectl) {
        let (namespace, mut crds) = (&self.site.namespace, "tests/stand-in/crds/bases".to_owned());
        if is_real() {
            let archive = format!(
                "{}/{}/crds.tar.gz",
                std::env::var("KARMADA_CRDS").unwrap(),
                self.images["tag"].as_str().unwrap()
            );
            output(Command::new("tar").args(["-xzf", &archive]).current_dir(&self.site.folder), "").unwrap();
            crds = self.site.file("crds/bases").display().to_string();
        }
        karmada.run(&format!("create --recursive -f {crds}"));
        karmada.run("create namespace karmada-system");
        karmada
            .within("karmada-system")
            .run(&format!("create service externalname old --external-name old-aggregated-apiserver.{namespace}.svc"));
        karmada.run("create clusterrole cluster-proxy-admin --verb get --resource namespaces");
        karmada.run("create clusterrolebinding cluster-proxy-admin --clusterrole cluster-proxy-admin --user system:admin --user colleague");
        let ca = self.site.get("secret/old-cert")["data"]["ca.crt"].take();
        let spec = json!({
            "group": "cluster.karmada.io", "version": "v1alpha1", "groupPriorityMinimum": 2000, "versionPriority": 10,
            "service": {"namespace": "karmada-system", "name": "old"}, "insecureSkipTLSVerify": true,
        });
        let rule =
            json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["*"], "resources": ["podtemplates"]});
        let client = json!({"url": format!("https://old-webhook.{namespace}.svc/retired"), "caBundle": ca});
        let hook = json!({"name": "retired.karmada.io", "rules": [rule], "clientConfig": client, "sideEffects": "None", "admissionReviewVersions": ["v1"]});
        for object in [
            object("apiregistration.k8s.io/v1", "APIService", "v1alpha1.cluster.karmada.io", json!({"spec": spec})),
            object(
                "admissionregistration.k8s.io/v1",
                "ValidatingWebhookConfiguration",
                "validating-config",
                json!({"webhooks": [hook]}),
            ),
        ] {
            karmada.attempt("create -f -", &[], &object.to_string()).unwrap();
        }
    }

    fn etcd_client(&self) -> String {
        let files = "--etcd-cafile=/pki/ca.crt --etcd-certfile=/pki/tls.crt --etcd-keyfile=/pki/tls.key";
        format!("--etcd-servers=https://etcd-client.{}.svc:2379 {files}", self.site.namespace)
    }

    fn expose(&self, app: &str, name: &str, mut spec: Value) {
        spec["selector"] = json!({"app": app});
        self.site.apply(&object("v1", "Service", name, json!({"spec": spec})));
    }

    fn run(&self, kind: &str, name: &str, program: &str, tag: &Value, flags: &str) {
        let folder = if program.starts_with("karmada") { "/bin/" } else { "" };
        let container = json!({
            "name": name, "image": format!("{}/{program}:{}", self.images["registry"].as_str().unwrap(), tag.as_str().unwrap()),
            "command": [format!("{folder}{program}")], "args": Vec::from_iter(flags.split_whitespace()),
            "resources": {"requests": {"cpu": "10m"}},
            "volumeMounts": [{"name": "pki", "mountPath": "/pki"}, {"name": "data", "mountPath": "/data"}],
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}},
        });
        let pod = json!({
            "containers": [container], "imagePullSecrets": self.images["imagePullSecrets"], "enableServiceLinks": false,
            "volumes": [{"name": "pki", "secret": {"secretName": "old-cert"}}, {"name": "data", "emptyDir": {}}],
            "securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
        });
        let labels = json!({"app": name});
        let spec =
            json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
        self.site.apply(&object("apps/v1", kind, name, json!({"spec": spec})));
    }
}
