//! Builds the pods that take, verify and restore a backup. Most of them run the operator's own image.

use k8s_openapi::api::core::v1::{
    Container, EnvVar, PodSpec, Probe, ProjectedVolumeSource, ServiceAccountTokenProjection, TCPSocketAction, Volume,
    VolumeMount, VolumeProjection,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::ObjectMeta;
use serde_json::json;

use super::common::{secret, text, texts, with_labels};
use super::flags;
use super::host::Host;
use super::pod_parts::{
    mount, only_node_affinity, pull_secrets, pvc_volume, requests, restricted_container, secret_volume,
    security_context,
};
use crate::api::{KarmadaBackupSpec, Location, NameRef, S3, WebIdentity};
use crate::desired::job::{self, Job};
use crate::desired::{
    BACKUP, DataFolder, DesiredBackup, DesiredRestore, ETCD_DATA, Names, RESTORE, RestoreImages, RunAs, SCHEDULED_LABEL,
};
use crate::object::{Digest, Id, Kind, Object, text_map};
use crate::pki::SecretData;
use crate::release::Component::Etcd;
use crate::state::Recovery;

/// A restore raises etcd's revision above any that a watcher can have seen since the backup, so all watchers relist.
const REVISION_BUMP: u64 = 1_000_000_000;

/// Builds a KarmadaBackup. It has no owner, because users need it to find the file after the install is gone.
pub fn request(names: &Names, name: String, is_scheduled: bool) -> Object {
    let metadata =
        ObjectMeta { labels: is_scheduled.then(|| text_map([(SCHEDULED_LABEL, "true")])), ..Default::default() };
    let spec = KarmadaBackupSpec { install_ref: NameRef { name: names.install.clone() } };
    Object::with_spec(names.id(Kind::Backup, name), metadata, spec)
}

#[derive(Clone, Copy)]
pub struct JobPods<'a> {
    pub host: Host<'a>,
    pub run_as: RunAs,
}

impl JobPods<'_> {
    /// This Secret holds everything that a backup pod needs from the install.
    pub fn backup_secret(self, id: &Id, files: &SecretData) -> Object {
        secret(id.sibling(Kind::Secret, &id.name), self.host.metadata(BACKUP), files)
    }

    /// `secret` is the name of the Secret from [`Self::backup_secret`].
    pub fn backup_pod(self, id: &Id, secret: &str, job: &Job, settings: &DesiredBackup) -> Object {
        let DesiredBackup { location, image, .. } = settings;
        let container = self.job_container("backup", image, location, job, Some(mount("install", job::INSTALL_MOUNT)));
        let spec = self.job_pod(location, false, Some(secret_volume("install", secret, None)), container);
        Object::with_spec(id.clone(), self.host.metadata(BACKUP), spec)
    }

    /// This pod verifies the whole backup. Then it becomes ready and serves the start of the file, still encrypted.
    pub fn inspection_pod(self, restore: &DesiredRestore) -> Object {
        let (location, file) = (&restore.from.location, restore.from.file.clone());
        let tcp_socket = Some(TCPSocketAction { port: IntOrString::Int(job::PORT.into()), host: None });
        let container = Container {
            readiness_probe: Some(Probe { tcp_socket, period_seconds: Some(1), ..Default::default() }),
            ..self.job_container("inspect", &restore.images.operator, location, &Job::Inspect { file }, None)
        };
        self.restore_object(self.job_pod(location, true, None, container))
    }

    /// This pod fills the volume of the first etcd member. Its last step moves the data into place with one rename.
    pub fn restore_pod(self, restore: &DesiredRestore) -> Object {
        let (location, file) = (&restore.from.location, restore.from.file.clone());
        let step = |name, job| {
            self.job_container(name, &restore.images.operator, location, &job, Some(mount("data", ETCD_DATA)))
        };
        self.restore_object(PodSpec {
            init_containers: Some(vec![step("fetch", Job::Fetch { file }), self.restoring_etcdutl(&restore.images)]),
            ..self.job_pod(location, true, Some(self.first_volume()), step("finish", Job::Finish))
        })
    }

    /// This container turns the snapshot on the first member's volume into the data of a new cluster.
    pub(super) fn restoring_etcdutl(self, images: &RestoreImages) -> Container {
        let (snapshot, staging) = (format!("{ETCD_DATA}/{}", job::SNAPSHOT), format!("{ETCD_DATA}/{}", job::STAGING));
        self.etcdutl(&images.etcdutl, 0, snapshot, &staging, flags::etcd_token(&self.host.desired.names))
    }

    pub(super) fn first_volume(self) -> Volume {
        pvc_volume("data", &self.host.desired.names.etcd_claim(0).name, None)
    }

    /// This pod copies the database of a stopped member from the folder `from` into a new cluster of that member alone.
    pub fn recovery_pod(self, image: &str, from: DataFolder, Recovery { member, folder, .. }: Recovery) -> Object {
        // The token decides the cluster's ID. An old member that still runs somewhere must not share that ID.
        let token = format!("{}-{}", flags::etcd_token(&self.host.desired.names), folder.0.unwrap_or_default());
        let mut etcdutl = self.etcdutl(image, member, format!("{}/member/snap/db", from.path()), &folder.path(), token);
        // Only a snapshot that etcd has sent ends with a checksum.
        etcdutl.args.get_or_insert_default().push("--skip-hash-check".into());
        let data = pvc_volume("data", &self.host.desired.names.etcd_claim(member).name, None);
        self.restore_object(self.base_pod(vec![data], etcdutl))
    }

    /// Writes the data of a new cluster into `folder`. Its only member has the given ordinal.
    fn etcdutl(self, image: &str, ordinal: usize, snapshot: String, folder: &str, token: String) -> Container {
        let names = &self.host.desired.names;
        let (member, peer) = (names.etcd_member(ordinal), names.etcd_peer_url(&names.etcd_member(ordinal)));
        Container {
            command: texts(&["etcdutl"]),
            args: Some(vec![
                "snapshot".into(),
                "restore".into(),
                snapshot,
                format!("--data-dir={folder}"),
                format!("--name={member}"),
                format!("--initial-cluster={member}={peer}"),
                format!("--initial-advertise-peer-urls={peer}"),
                format!("--initial-cluster-token={token}"),
                format!("--bump-revision={REVISION_BUMP}"),
                "--mark-compacted".into(),
            ]),
            volume_mounts: Some(vec![mount("data", ETCD_DATA)]),
            ..self.base_container("etcdutl", image)
        }
    }

    /// Returns the PVC of the first etcd member as the StatefulSet would create it, so that the StatefulSet uses it.
    pub fn first_claim(self) -> Option<Object> {
        let id = self.host.desired.names.etcd_claim(0);
        Some(Object::with_spec(id, with_labels(self.host.labels(Etcd.name())), self.host.etcd_pvc_spec()?))
    }

    /// The name has a hash of the pod spec, so a new spec gets a new pod.
    pub(super) fn restore_object(self, spec: PodSpec) -> Object {
        let digest = Digest::of_sorted(&json!({"spec": spec})).to_string();
        let name = format!("{}-restore-{digest:.10}", self.host.desired.names.install);
        Object::with_spec(self.host.desired.names.id(Kind::Pod, name), self.host.metadata(RESTORE), spec)
    }

    fn base_container(self, name: &str, image: &str) -> Container {
        let resources = Some(requests("50m", "64Mi"));
        Container { resources, ..restricted_container(name, image, self.host.desired.pull_policy, None) }
    }

    fn job_container(
        self,
        name: &str,
        image: &str,
        location: &Location,
        job: &Job,
        extra_mount: Option<VolumeMount>,
    ) -> Container {
        let store = store_volumes(location, true).into_iter().map(|(volume, path)| mount(&volume.name, path));
        let mounts = [mount("key", job::KEY_MOUNT)].into_iter().chain(store).chain(extra_mount);
        Container {
            volume_mounts: Some(mounts.collect()),
            ..self.bare_job_container(name, image, job, location.s3.clone())
        }
    }

    /// Runs a job of the operator's image, without any mount.
    pub(super) fn bare_job_container(self, name: &str, image: &str, job: &Job, s3: Option<S3>) -> Container {
        let owner = self.host.owner.map(|owner| owner.uid.clone()).unwrap_or_default();
        let value = Some(flags::escape_variables(&json!(job::JobConfig { job: job.clone(), s3, owner }).to_string()));
        Container {
            args: texts(&["job"]),
            env: Some(vec![EnvVar { name: job::VARIABLE.into(), value, value_from: None }]),
            ..self.base_container(name, image)
        }
    }

    /// `read_only` applies to a backup location on a PVC.
    fn job_pod(
        self,
        location: &Location,
        read_only: bool,
        extra_volume: Option<Volume>,
        container: Container,
    ) -> PodSpec {
        let key = secret_volume("key", &location.key_secret_ref.name, None);
        let store = store_volumes(location, read_only).into_iter().map(|(volume, _)| volume);
        PodSpec {
            service_account_name: web_identity(location).map(|_| job::SERVICE_ACCOUNT.into()),
            ..self.base_pod([key].into_iter().chain(store).chain(extra_volume).collect(), container)
        }
    }

    /// The pod can run on the same nodes as etcd's pods.
    pub(super) fn base_pod(self, volumes: Vec<Volume>, container: Container) -> PodSpec {
        let etcd = self.host.desired.workload(Etcd).map(|etcd| etcd.settings.pods.clone()).unwrap_or_default();
        // Empty lists and maps stay in the spec, because they are part of the hash in the name of a restore pod.
        PodSpec {
            init_containers: Some(vec![]),
            containers: vec![container],
            volumes: Some(volumes),
            restart_policy: text("Never"),
            active_deadline_seconds: Some(job::DEADLINE_SECONDS),
            termination_grace_period_seconds: Some(1),
            image_pull_secrets: Some(pull_secrets(&self.host.desired.pull_secrets)),
            automount_service_account_token: Some(false),
            enable_service_links: Some(false),
            security_context: Some(security_context(self.run_as)),
            node_selector: Some(etcd.node_selector),
            tolerations: etcd.tolerations,
            affinity: only_node_affinity(etcd.affinity),
            ..Default::default()
        }
    }
}

fn web_identity(location: &Location) -> Option<&WebIdentity> {
    location.s3.as_ref()?.web_identity.as_ref()
}

/// The volumes that give access to the backups, each with the path to mount it at.
fn store_volumes(location: &Location, read_only: bool) -> Vec<(Volume, &'static str)> {
    let login = location.s3.as_ref().and_then(|s3| s3.secret_ref.as_ref());
    let login = login.map(|secret| (secret_volume("store", &secret.name, None), job::LOGIN_MOUNT));
    let pvc =
        location.claim_ref.as_ref().map(|pvc| (pvc_volume("store", &pvc.name, Some(read_only)), job::VOLUME_MOUNT));
    let token = web_identity(location).map(|identity| {
        let audience = identity.audience.clone().or(text("sts.amazonaws.com"));
        let token =
            ServiceAccountTokenProjection { audience, expiration_seconds: Some(3600), path: job::TOKEN_FILE.into() };
        let sources = Some(vec![VolumeProjection { service_account_token: Some(token), ..Default::default() }]);
        let projected = Some(ProjectedVolumeSource { sources, default_mode: None });
        (Volume { name: "web-identity".into(), projected, ..Default::default() }, job::TOKEN_MOUNT)
    });
    login.or(pvc).into_iter().chain(token).collect()
}
