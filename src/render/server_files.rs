//! Builds the API server's audit policy and authentication configuration. They go into its identity Secret.

use serde_json::json;

use crate::api::Oidc;
use crate::desired::Security;
use crate::object::without_nulls;

pub const AUDIT_POLICY: &str = "audit-policy.yaml";
pub const AUTHENTICATION: &str = "authentication.json";
/// This entry of an identity Secret holds a digest of the user's Secrets and ConfigMaps that the pods mount.
pub const MOUNTED: &str = "mounted.sha256";

/// A change to this text, even to a comment, restarts the API server of every install that uses it.
pub const DEFAULT_AUDIT_POLICY: &str = include_str!("audit-policy.yaml");

const DEFAULT_PREFIX: &str = "oidc:";

/// Returns `None` if the API server needs no such file. `oidc_ca` is the provider's CA in PEM.
pub fn authentication(security: &Security, oidc_ca: Option<&str>) -> Option<String> {
    // The kubelet sends no credentials with its probes.
    let only_probes = json!({"enabled": true, "conditions": [{"path": "/livez"}, {"path": "/readyz"}]});
    let configuration = json!({
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AuthenticationConfiguration",
        "jwt": Vec::from_iter(security.oidc.iter().map(|oidc| authenticator(oidc, oidc_ca))),
        "anonymous": (!security.allows_anonymous).then_some(only_probes),
    });
    security.has_authentication_config().then(|| without_nulls(configuration).to_string())
}

fn authenticator(oidc: &Oidc, ca: Option<&str>) -> serde_json::Value {
    let mapping = |claim: &Option<String>, default_claim, prefix: &Option<String>| json!({"claim": claim.as_deref().unwrap_or(default_claim), "prefix": prefix.as_deref().unwrap_or(DEFAULT_PREFIX)});
    json!({
        "issuer": {"url": oidc.issuer_url, "audiences": [oidc.client_id], "certificateAuthority": ca},
        "claimMappings": {
            "username": mapping(&oidc.username_claim, "sub", &oidc.username_prefix),
            "groups": mapping(&oidc.groups_claim, "groups", &oidc.groups_prefix),
        },
        // With an empty prefix, whoever names a group at the provider could otherwise join `system:masters`.
        "userValidationRules": [{
            "expression": "!user.username.startsWith('system:') && user.groups.all(group, !group.startsWith('system:'))",
            "message": "a user or group from OIDC may not begin with system:",
        }],
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::desired::tests::desired;
    use crate::release::Component;

    /// A change of this text would restart the API servers of existing installs.
    #[test]
    fn the_authentication_configuration_stays_as_it_is() {
        let of = |spec| authentication(&desired(json!({"authentication": spec})).security, Some("CA"));
        assert_eq!(of(json!({"anonymous": true})), None);
        let oidc =
            json!({"issuerURL": "https://a.io", "clientID": "k", "usernameClaim": "email", "usernamePrefix": ""});
        let expected = include_str!("../../tests/fixtures/rendered/authentication.json").trim_end();
        assert_eq!(of(json!({"oidc": oidc, "anonymous": false})).unwrap(), expected);
    }

    #[test]
    fn the_default_policy_logs_bodies_only_for_rights_and_placement_and_knows_every_component() {
        let policy = crate::document::values(DEFAULT_AUDIT_POLICY.as_bytes()).unwrap().remove(0);
        let rules = policy["rules"].as_array().unwrap().iter();
        let with_bodies = Vec::from_iter(rules.filter(|rule| rule["level"] != "None" && rule["level"] != "Metadata"));
        let placement = ["propagationpolicies", "clusterpropagationpolicies", "clustertaintpolicies"];
        let expected =
            json!([{"group": "rbac.authorization.k8s.io"}, {"group": "policy.karmada.io", "resources": placement}]);
        assert!(with_bodies.len() == 1 && with_bodies[0]["resources"] == expected);
        for component in Component::all().filter(|one| !matches!(one, Component::Etcd | Component::ApiServer)) {
            assert!(DEFAULT_AUDIT_POLICY.contains(&format!("- {}\n", crate::pki::user(component))), "{component:?}");
        }
    }
}
