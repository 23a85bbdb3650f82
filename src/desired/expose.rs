//! The names and the address at which the API server is reached from outside the cluster.

use std::net::{IpAddr, Ipv6Addr};

use super::Invalid;
use crate::api::{Expose, ServiceType};

#[derive(Clone, Debug)]
pub struct Exposure {
    pub spec: Expose,
    address: Option<(String, Option<u16>)>,
}

/// What the cluster has assigned to the API server's Service.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ServiceAddresses {
    pub node_port: Option<u16>,
    pub load_balancer: Vec<String>,
}

impl Exposure {
    pub fn new(spec: Expose) -> Result<Self, Invalid> {
        super::pods::annotations("expose.annotations", &spec.annotations)?;
        for (index, range) in spec.load_balancer_source_ranges.iter().enumerate() {
            super::pods::cidr(&format!("expose.loadBalancerSourceRanges[{index}]"), range)?;
        }
        let looks_numeric = |name: &&String| name.contains(':') || name.chars().all(|c| c.is_ascii_digit() || c == '.');
        if let Some(name) = spec.extra_sans.iter().filter(looks_numeric).find(|name| name.parse::<IpAddr>().is_err()) {
            return Err(Invalid::new(
                "expose.extraSANs",
                format!("{name} is neither a DNS name nor an IP address; leave out any port"),
            ));
        }
        let invalid = || Invalid::new("expose.externalAddress", "write host or host:port, with a port up to 65535");
        let address = spec.external_address.as_deref().map(|text| split(text).ok_or_else(invalid)).transpose()?;
        Ok(Self { spec, address })
    }

    /// The external names that the API server's certificate must include.
    pub fn names(&self, assigned: &ServiceAddresses) -> Vec<String> {
        let address = self.address.iter().map(|(host, _)| host);
        self.spec.extra_sans.iter().chain(address).chain(self.load_balancer(assigned)).cloned().collect()
    }

    pub fn external_url(&self, assigned: &ServiceAddresses, service_port: u16) -> Option<String> {
        let (host, port) = match &self.address {
            Some((host, port)) => (host, *port),
            None => (self.load_balancer(assigned).first()?, None),
        };
        let port = match self.spec.service_type {
            Some(ServiceType::NodePort) => port.or(self.spec.node_port).or(assigned.node_port)?,
            _ => port.unwrap_or(service_port),
        };
        Some(if host.contains(':') { format!("https://[{host}]:{port}") } else { format!("https://{host}:{port}") })
    }

    fn load_balancer<'a>(&self, assigned: &'a ServiceAddresses) -> &'a [String] {
        if self.spec.service_type == Some(ServiceType::LoadBalancer) { &assigned.load_balancer } else { &[] }
    }
}

fn split(address: &str) -> Option<(String, Option<u16>)> {
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => (host, Some(port.parse().ok()?)),
        _ => (address, None),
    };
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(ip) => Some((ip.parse::<Ipv6Addr>().ok()?.to_string(), port)),
        None => Some((host.to_owned(), port)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_external_address_comes_from_the_spec_then_from_the_service() {
        let assigned = ServiceAddresses { node_port: Some(31000), load_balancer: vec!["fd00::7".into()] };
        for (spec, url, names) in [
            (json!({}), None, ""),
            (json!({"serviceType": "NodePort"}), None, ""),
            (json!({"serviceType": "NodePort", "externalAddress": "n.io"}), Some("https://n.io:31000"), "n.io"),
            (json!({"serviceType": "LoadBalancer"}), Some("https://[fd00::7]:5443"), "fd00::7"),
            (
                json!({"serviceType": "LoadBalancer", "externalAddress": "k.io:443"}),
                Some("https://k.io:443"),
                "k.io fd00::7",
            ),
            (
                json!({"externalAddress": "[fd00::1]", "extraSANs": ["a.io"]}),
                Some("https://[fd00::1]:5443"),
                "a.io fd00::1",
            ),
        ] {
            let exposure = Exposure::new(serde_json::from_value(spec).unwrap()).unwrap();
            assert_eq!(exposure.external_url(&assigned, 5443).as_deref(), url);
            assert_eq!(exposure.names(&assigned).join(" "), names);
        }
    }

    #[test]
    fn an_address_that_only_looks_right_is_refused() {
        for spec in [
            json!({"externalAddress": "k.io:70000"}),
            json!({"externalAddress": "[:::1]:443"}),
            json!({"extraSANs": ["10.0.0.1:443"]}),
            json!({"extraSANs": ["10.0.0.300"]}),
            json!({"loadBalancerSourceRanges": ["10.0.0.1"]}),
            json!({"loadBalancerSourceRanges": ["10.0.0.0/33"]}),
        ] {
            assert!(Exposure::new(serde_json::from_value(spec.clone()).unwrap()).is_err(), "{spec}");
        }
    }
}
