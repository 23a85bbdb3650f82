//! Builds the NetworkPolicies that say who may reach each pod of an install.
//!
//! They limit only incoming connections. The components call members, webhooks and stores at addresses that the
//! operator does not know.

use k8s_openapi::api::networking::v1::{
    NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::common::{match_labels, text, texts};
use super::host::Host;
use crate::api::{INSTANCE_LABEL, MANAGED_BY_LABEL, NAME_LABEL, NetworkPolicies, PRODUCT};
use crate::desired::{BACKUP, ETCD_PEER_PORT, IMAGE_CHECK, RESTORE, job};
use crate::object::{Kind, Object, text_map};
use crate::release::Component::{self, *};

/// The name of the policy for the pods that check images, back up and restore.
const JOBS: &str = "karmada-jobs";

/// Returns no objects if the spec asks for none.
pub fn policies(host: Host, operator_namespace: &str) -> Vec<Object> {
    let Some(settings) = &host.desired.security.network_policies else { return Vec::new() };
    let operator = NetworkPolicyPeer {
        namespace_selector: Some(match_labels(text_map([("kubernetes.io/metadata.name", operator_namespace)]))),
        pod_selector: Some(match_labels(text_map([(NAME_LABEL, PRODUCT)]))),
        ip_block: None,
    };
    let policies = Policies { host, settings, operator };
    // The estimators' policy always exists, so that it is in force before a member gets an estimator.
    let mut all = Vec::from_iter(host.desired.components().chain([Estimator]).map(|one| policies.for_component(one)));
    all.push(policies.policy(
        JOBS,
        &[IMAGE_CHECK, BACKUP, RESTORE],
        vec![(job::PORT, vec![policies.operator.clone()])],
    ));
    all
}

struct Policies<'a> {
    host: Host<'a>,
    settings: &'a NetworkPolicies,
    operator: NetworkPolicyPeer,
}

impl Policies<'_> {
    fn for_component(&self, component: Component) -> Object {
        let mut rules = Vec::new();
        if let Some(ports) = component.serves() {
            let mut peers = vec![self.peer(&clients(component))];
            peers.extend(matches!(component, Etcd | ApiServer | Webhook).then(|| self.operator.clone()));
            peers.extend(self.settings.api_server_from.iter().filter(|_| component == ApiServer).cloned());
            rules.push((ports.pod_port, peers));
        }
        rules.extend((component == Etcd).then(|| (ETCD_PEER_PORT, vec![self.peer(&[Etcd.name()])])));
        rules.extend(component.metrics_port().map(|port| (port, self.settings.metrics_from.clone())));
        self.policy(component.name(), &[component.name()], rules)
    }

    /// Each rule is a port, and the peers that may reach it.
    fn policy(&self, name: &str, pods: &[&str], mut rules: Vec<(u16, Vec<NetworkPolicyPeer>)>) -> Object {
        // To Kubernetes, a rule without peers would admit everyone.
        rules.retain(|(_, peers)| !peers.is_empty());
        let rule = |(port, peers): (u16, _)| {
            let port =
                NetworkPolicyPort { port: Some(IntOrString::Int(port.into())), protocol: text("TCP"), end_port: None };
            NetworkPolicyIngressRule { from: Some(peers), ports: Some(vec![port]) }
        };
        let spec = NetworkPolicySpec {
            pod_selector: self.selector(pods).into(),
            policy_types: texts(&["Ingress"]),
            ingress: (!rules.is_empty()).then(|| rules.into_iter().map(rule).collect()),
            egress: None,
        };
        let names = &self.host.desired.names;
        Object::with_spec(
            names.id(Kind::NetworkPolicy, format!("{}-{name}", names.install)),
            self.host.metadata(name),
            spec,
        )
    }

    fn peer(&self, pods: &[&str]) -> NetworkPolicyPeer {
        NetworkPolicyPeer { pod_selector: Some(self.selector(pods)), ..Default::default() }
    }

    /// Selects this install's pods that have one of these names in their label.
    fn selector(&self, pods: &[&str]) -> LabelSelector {
        let named = LabelSelectorRequirement { key: NAME_LABEL.into(), operator: "In".into(), values: texts(pods) };
        let labels = text_map([(INSTANCE_LABEL, &self.host.desired.names.install), (MANAGED_BY_LABEL, PRODUCT)]);
        LabelSelector { match_expressions: Some(vec![named]), ..match_labels(labels) }
    }
}

/// Returns the install's pods that call the component's Service.
fn clients(component: Component) -> Vec<&'static str> {
    let all = |is_client: fn(&Component) -> bool| Component::all().filter(is_client).map(Component::name);
    match component {
        Etcd => all(|one| one.stores_in_etcd()).chain([BACKUP]).collect(),
        ApiServer => all(|one| !matches!(one, Etcd | ApiServer)).collect(),
        Estimator => vec![Scheduler.name(), Descheduler.name()],
        _ => vec![ApiServer.name()],
    }
}
