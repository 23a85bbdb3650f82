//! Which certificates each component gets. A component gets only the files that its flags name.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::authority::{Authority, Leaf, Pair, key_pem};
use super::keys::{Keys, SERVICE_ACCOUNT_KEY};
use super::secret::{Error, SecretData};
use crate::api::PRODUCT;
use crate::desired::{
    CA_VALIDITY, Desired, IDENTITY_MOUNT, MAX_ETCD_MEMBERS, MemberNames, SYSTEM_NAMESPACE, ServiceAddresses, Target,
};
use crate::release::Component::{self, ApiServer, Etcd, KubeControllerManager};

/// These names are in the certificates of etcd and the API server, for `kubectl port-forward`.
pub const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
const MASTERS: Option<&str> = Some("system:masters");

/// The user name with which a component authenticates to the Karmada API server.
pub fn user(component: Component) -> String {
    match component {
        // Kubernetes has built-in roles for this name.
        KubeControllerManager => "system:kube-controller-manager".into(),
        _ => format!("system:karmada:{}", component.name()),
    }
}

pub struct Signer<'a> {
    pub keys: &'a Keys,
    pub desired: &'a Desired,
    pub assigned: ServiceAddresses,
    pub now: Timestamp,
}

impl Signer<'_> {
    /// The files of a component. Leaves in `stored` that are still usable are kept, so that its pods do not restart.
    pub fn identity(&self, target: &Target, component: Component, stored: &SecretData) -> Result<SecretData, Error> {
        let Keys { karmada, front_proxy, etcd, service_account, encryption } = self.keys;
        let client = |name: &str| Leaf { common_name: name.into(), client: true, ..Leaf::default() };
        let server = Leaf { common_name: component.name().into(), hosts: self.hosts(component), ..Leaf::default() };
        let mut leaves = Vec::new();
        let mut files = SecretData::new();
        let mut add = |name: &str, text: &str| files.insert(name.into(), text.into());

        if component == Etcd {
            add("etcd-ca.crt", &etcd.bundle);
            // An etcd member is also a client: it calls its peers, and its JSON gateway calls the member itself.
            leaves.push(("tls", etcd, Leaf { client: true, ..server }));
        } else if component.serves().is_some() {
            leaves.push(("tls", karmada, server));
        }
        if !matches!(component, Etcd | ApiServer) {
            add("kubeconfig", &self.kubeconfig(&self.desired.names.url(ApiServer), component.name(), mounted_auth()));
            leaves.push(("client", karmada, client(&self::user(component))));
        }
        if component.stores_in_etcd() && self.desired.external_etcd.is_none() {
            add("etcd-ca.crt", &etcd.bundle);
            leaves.push(("etcd-client", etcd, client(component.name())));
        }
        if component == ApiServer || !component.aggregated_apis().is_empty() {
            add("ca.crt", &karmada.bundle);
            add("front-proxy-ca.crt", &front_proxy.bundle);
        }
        if target.asks_estimators(component) {
            add("ca.crt", &karmada.bundle);
        }
        if component == ApiServer {
            add(SERVICE_ACCOUNT_KEY, &key_pem(service_account));
            add("service-account.pub", &service_account.public_key_pem());
            leaves.push(("front-proxy-client", front_proxy, client("front-proxy-client")));
        }
        if component == KubeControllerManager {
            add(SERVICE_ACCOUNT_KEY, &key_pem(service_account));
            // kube-controller-manager signs the certificate requests of pull members.
            add("ca.crt", &karmada.bundle);
            add("ca.key", &karmada.key_pem());
            if target.is_rotating {
                add("signer.crt", &karmada.certificate);
            }
        }

        if let Some((name, configuration)) = encryption.file().filter(|_| component.stores_credentials()) {
            add(&name, &configuration);
        }

        for (stem, authority, leaf) in leaves {
            self.leaf(authority, stored, stem, &leaf)?.store(stem, &mut files);
        }
        Ok(files)
    }

    /// The data of the admin Secret.
    pub fn admin(&self, stored: &SecretData) -> Result<SecretData, Error> {
        let leaf = Leaf { common_name: "system:admin".into(), group: MASTERS, client: true, ..Leaf::default() };
        let pair = self.leaf(&self.keys.karmada, stored, "tls", &leaf)?;
        let kubeconfig = |server: &str| self.kubeconfig(server, "admin", inline_auth(&pair));
        let mut files = SecretData::from([
            ("value".into(), kubeconfig(&self.desired.names.url(ApiServer))),
            ("ca.crt".into(), self.keys.karmada.bundle.clone()),
        ]);
        files.extend(self.external_url().map(|url| ("external".into(), kubeconfig(&url))));
        pair.store("tls", &mut files);
        Ok(files)
    }

    /// The files of a pull member's agent, which reaches Karmada at `server`.
    pub fn agent(&self, user: String, server: &str, stored: &SecretData) -> Result<SecretData, Error> {
        let leaf = Leaf { common_name: user, client: true, ..Leaf::default() };
        let mut files = SecretData::from([("kubeconfig".into(), self.kubeconfig(server, "agent", mounted_auth()))]);
        self.leaf(&self.keys.karmada, stored, "client", &leaf)?.store("client", &mut files);
        Ok(files)
    }

    /// The files of a member's estimator, which reads the member through `kubeconfig`.
    pub fn estimator(&self, names: &MemberNames, kubeconfig: String, stored: &SecretData) -> Result<SecretData, Error> {
        let hosts = vec![names.estimator_host()];
        let leaf = Leaf { common_name: Component::Estimator.name().into(), hosts, ..Leaf::default() };
        let mut files =
            SecretData::from([("kubeconfig".into(), kubeconfig), ("ca.crt".into(), self.keys.karmada.bundle.clone())]);
        self.leaf(&self.keys.karmada, stored, "tls", &leaf)?.store("tls", &mut files);
        Ok(files)
    }

    /// An etcd client certificate for the operator and its backup pods. It is used for one task and then discarded.
    pub fn etcd_client(&self) -> Result<SecretData, Error> {
        let leaf = Leaf { common_name: PRODUCT.into(), client: true, ..Leaf::default() };
        let mut files = SecretData::from([("etcd-ca.crt".into(), self.keys.etcd.bundle.clone())]);
        self.keys.etcd.issue(&leaf, std::time::Duration::from_hours(3), self.now)?.store("etcd-client", &mut files);
        Ok(files)
    }

    pub fn external_url(&self) -> Option<String> {
        self.desired.exposure.external_url(&self.assigned, ApiServer.serves()?.service_port)
    }

    /// The operator's own kubeconfig for one server. It is never stored and ends with the process, so it needs no
    /// renewal.
    pub fn operator(&self, server: Component) -> Result<String, Error> {
        let leaf = Leaf { common_name: PRODUCT.into(), group: MASTERS, client: true, ..Leaf::default() };
        let pair = self.keys.karmada.issue(&leaf, CA_VALIDITY, self.now)?;
        Ok(self.kubeconfig(&self.desired.names.url(server), PRODUCT, inline_auth(&pair)))
    }

    fn leaf(&self, authority: &Authority, stored: &SecretData, stem: &str, leaf: &Leaf) -> Result<Pair, Error> {
        let reused = authority.reusable(stored, stem, leaf, self.desired.validity, self.now);
        reused.map_or_else(|| authority.issue(leaf, self.desired.validity, self.now), Ok)
    }

    fn hosts(&self, component: Component) -> Vec<String> {
        let names = &self.desired.names;
        let mut hosts = vec![names.host(component)];
        let loopback = LOOPBACK.map(String::from);
        match component {
            Etcd => {
                // Peers resolve these names to check a caller's address. A wildcard name would need reverse DNS.
                hosts.extend((0..MAX_ETCD_MEMBERS).map(|ordinal| names.etcd_host(&names.etcd_member(ordinal))));
                hosts.extend(loopback);
            }
            ApiServer => {
                hosts.extend([
                    names.component(component),
                    format!("{}.{}", names.component(component), names.namespace),
                ]);
                hosts.extend(loopback);
                hosts.extend(self.desired.exposure.names(&self.assigned));
            }
            // The aggregator checks the name of the ExternalName Service inside Karmada, not the name of its target.
            _ if !component.aggregated_apis().is_empty() => {
                hosts.push(format!("{}.{SYSTEM_NAMESPACE}.svc", component.name()))
            }
            _ => {}
        }
        hosts
    }

    fn kubeconfig(&self, server: &str, user: &str, credentials: Value) -> String {
        let cluster = &self.desired.names.install;
        let user = format!("{cluster}-{user}");
        let ca = BASE64_STANDARD.encode(&self.keys.karmada.bundle);
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": cluster, "cluster": {"server": server, "certificate-authority-data": ca}}],
            "users": [{"name": user, "user": credentials}],
            "contexts": [{"name": cluster, "context": {"cluster": cluster, "user": user}}],
            "current-context": cluster,
        });
        // JSON is valid YAML. A YAML library could change its format in a new version, which would restart every pod.
        format!("{config:#}\n")
    }
}

fn mounted_auth() -> Value {
    json!({"client-certificate": format!("{IDENTITY_MOUNT}/client.crt"), "client-key": format!("{IDENTITY_MOUNT}/client.key")})
}

fn inline_auth(pair: &Pair) -> Value {
    json!({
        "client-certificate-data": BASE64_STANDARD.encode(&pair.certificate),
        "client-key-data": BASE64_STANDARD.encode(&pair.key),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::workloads::first_target;
    use crate::desired::RunAs;
    use crate::desired::tests::{add_ons, desired};
    use crate::render;

    fn identities(keys: &SecretData, spec: Value, stored: &[SecretData]) -> Vec<SecretData> {
        let now = Timestamp::now();
        let (keys, desired) = (Keys::load(keys).unwrap(), desired(spec));
        let signer = Signer { keys: &keys, desired: &desired, assigned: ServiceAddresses::default(), now };
        let target = first_target(&desired, RunAs::default());
        let stored = stored.iter().cloned().chain(std::iter::repeat(SecretData::new()));
        desired
            .components()
            .zip(stored)
            .map(|(component, stored)| signer.identity(&target, component, &stored).unwrap())
            .collect()
    }

    #[test]
    fn a_component_gets_exactly_the_files_that_its_flags_and_kubeconfig_name() {
        let desired = desired(add_ons());
        let all = identities(&Keys::generate(CA_VALIDITY, Timestamp::now()).unwrap(), add_ons(), &[]);
        for (component, files) in desired.components().zip(all) {
            let configuration =
                render::flags::arguments(&first_target(&desired, RunAs::default()), component).unwrap().join("\"")
                    + "\""
                    + files.get("kubeconfig").map_or("", |text| text);
            let mut named: Vec<_> = configuration
                .split(&format!("{IDENTITY_MOUNT}/"))
                .skip(1)
                .filter_map(|rest| rest.split('"').next())
                .collect();
            if component == Component::Webhook {
                named.extend(["tls.crt", "tls.key"]);
            }
            named.sort_unstable();
            named.dedup();
            assert_eq!(files.keys().collect::<Vec<_>>(), named, "{component:?}");
        }
    }

    #[test]
    fn a_new_external_name_changes_only_the_api_servers_certificate() {
        let keys = Keys::generate(CA_VALIDITY, Timestamp::now()).unwrap();
        let before = identities(&keys, json!({}), &[]);
        let after = identities(&keys, json!({"expose": {"extraSANs": ["k.io"]}}), &before);
        let changed = Component::all().zip(before.iter().zip(&after)).flat_map(|(component, (old, new))| {
            new.iter().filter(|(name, text)| old[*name] != **text).map(move |(name, _)| (component, name.as_str()))
        });
        assert_eq!(changed.collect::<Vec<_>>(), [(ApiServer, "tls.crt"), (ApiServer, "tls.key")]);
    }
}
