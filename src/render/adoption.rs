//! Builds the pods that copy the data of an old install, and the copy of a binding that its users have extended.

use k8s_openapi::api::core::v1::{
    ConfigMapProjection, Container, KeyToPath, ProjectedVolumeSource, SecretProjection, Volume, VolumeProjection,
};
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding};
use kube::ResourceExt;
use kube::core::ObjectMeta;

use super::backup::JobPods;
use super::pod_parts::mount;
use super::rbac;
use crate::desired::job::{Job, OLD_ETCD_MOUNT};
use crate::desired::{ETCD_DATA, RestoreImages};
use crate::object::{Digest, Id, Kind, Object};

/// How to reach the old etcd.
pub struct OldEtcd {
    pub endpoints: Vec<String>,
    /// Each item is a Secret or a ConfigMap, its key, and the name of the file in the pod.
    pub client: Vec<(Id, String, &'static str)>,
}

/// This is a restore whose snapshot comes from the old etcd. `stop_id` says which stop of the old install the pod
/// belongs to. Without one, the pod is a rehearsal, and does not move the data into place.
pub fn copy_pod(pods: JobPods, images: &RestoreImages, etcd: &OldEtcd, stop_id: Option<Digest>) -> Object {
    let step = |name, job: Job, mounts| Container {
        volume_mounts: Some(mounts),
        ..pods.bare_job_container(name, &images.operator, &job, None)
    };
    let job = Job::Copy { endpoints: etcd.endpoints.clone(), stop_id: stop_id.map(|digest| digest.to_string()) };
    let copy = step("copy", job, vec![mount("data", ETCD_DATA), mount("old-etcd", OLD_ETCD_MOUNT)]);
    let mut steps = vec![copy, pods.restoring_etcdutl(images)];
    let last = match stop_id {
        Some(_) => step("finish", Job::Finish, vec![mount("data", ETCD_DATA)]),
        None => steps.remove(1),
    };
    let mut spec = pods.base_pod(vec![pods.first_volume(), client_volume(etcd)], last);
    spec.init_containers = Some(steps);
    pods.restore_object(spec)
}

fn client_volume(etcd: &OldEtcd) -> Volume {
    let project = |(object, key, path): &(Id, String, &str)| {
        let (name, items) =
            (object.name.clone(), Some(vec![KeyToPath { key: key.clone(), path: (*path).into(), mode: None }]));
        match object.kind {
            Kind::Secret => VolumeProjection {
                secret: Some(SecretProjection { name, items, optional: None }),
                ..Default::default()
            },
            _ => VolumeProjection {
                config_map: Some(ConfigMapProjection { name, items, optional: None }),
                ..Default::default()
            },
        }
    };
    let projected =
        ProjectedVolumeSource { sources: Some(etcd.client.iter().map(project).collect()), default_mode: Some(0o440) };
    Volume { name: "old-etcd".into(), projected: Some(projected), ..Default::default() }
}

/// The operator's own version of a binding replaces all its subjects. If `live` has others than `wanted`, this returns
/// a role and a binding that keep their rights. The copies belong to the user.
pub fn keep_subjects(live: ClusterRoleBinding, role: ClusterRole, wanted: &ClusterRoleBinding) -> Option<[Object; 2]> {
    let (id, mut subjects) = (Kind::ClusterRole.named(format!("{}-before-adoption", live.name_any())), live.subjects?);
    subjects
        .retain(|one| wanted.subjects.iter().flatten().all(|ours| (&ours.kind, &ours.name) != (&one.kind, &one.name)));
    (!subjects.is_empty())
        .then(|| rbac::grant_to_all(id, ObjectMeta::default(), role.rules.unwrap_or_default(), subjects))
}
