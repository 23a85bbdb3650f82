//! The pods that take, check and restore a backup. They run the operator's own image.

use kube::core::ObjectMeta;
use serde_json::{Value, json};

use super::flags::{self, ETCD_DATA};
use super::host::{self, Host};
use super::pod::{RunAs, security_context};
use super::workload;
use crate::api::Location;
use crate::desired::job::{self, Job};
use crate::desired::{DesiredBackup, DesiredRestore, Store};
use crate::object::{Digest, Id, Kind, Object, without_nulls};
use crate::pki::SecretData;
use crate::release::Component::Etcd;

/// More revisions than any watcher can have seen since the backup, so that each lists anew.
const REVISION_BUMP: u64 = 1_000_000_000;

impl Host<'_> {
    /// All that a backup's pod needs of the install.
    pub fn backup_secret(self, id: &Id, files: &SecretData) -> Object {
        Object::new(id.sibling(Kind::Secret, &id.name), self.metadata("karmada-backup"), host::data(files))
    }

    /// `secret` names the Secret that [`Self::backup_secret`] has made.
    pub fn backup_pod(self, id: &Id, secret: &str, job: &Job, settings: &DesiredBackup, run_as: RunAs) -> Object {
        let DesiredBackup { location, image, .. } = settings;
        let own = json!({"name": "install", "secret": {"secretName": secret, "defaultMode": 0o440}});
        let container = self.job_container("backup", image, location, job, Some(("install", job::INSTALL_MOUNT)));
        Object::new(
            id.clone(),
            self.metadata("karmada-backup"),
            self.job_pod(location, false, run_as, own, vec![], container),
        )
    }

    /// Reads the whole backup. It is ready once that is sound, and then offers the start of the file as it is stored.
    pub fn inspection_pod(self, restore: &DesiredRestore, run_as: RunAs) -> Object {
        let (location, file) = (&restore.from.location, restore.from.file.clone());
        let mut container = self.job_container("inspect", &restore.image, location, &Job::Inspect { file }, None);
        container["readinessProbe"] = json!({"tcpSocket": {"port": job::PORT}, "periodSeconds": 1});
        self.restore_object(self.job_pod(location, true, run_as, Value::Null, vec![], container))
    }

    /// Fills the first member's volume. The data appears in one rename, at the very end.
    pub fn restore_pod(self, restore: &DesiredRestore, run_as: RunAs) -> Object {
        let (location, file) = (&restore.from.location, restore.from.file.clone());
        let step = |name, job| self.job_container(name, &restore.image, location, &job, Some(("data", ETCD_DATA)));
        let member = self.desired.names.etcd_member(0);
        let peer = flags::peer_url(self.desired, &member);
        let mut etcdutl = step("etcdutl", Job::Finish);
        (etcdutl["image"], etcdutl["command"], etcdutl["env"]) =
            (json!(restore.etcdutl_image), json!(["etcdutl"]), Value::Null);
        etcdutl["volumeMounts"] = json!([{"name": "data", "mountPath": ETCD_DATA}]);
        etcdutl["args"] = json!([
            "snapshot",
            "restore",
            format!("{ETCD_DATA}/{}", job::SNAPSHOT),
            format!("--data-dir={ETCD_DATA}/{}", job::STAGING),
            format!("--name={member}"),
            format!("--initial-cluster={member}={peer}"),
            format!("--initial-advertise-peer-urls={peer}"),
            format!("--initial-cluster-token={}", flags::etcd_token(self.desired)),
            format!("--bump-revision={REVISION_BUMP}"),
            "--mark-compacted",
        ]);
        let data = json!({"name": "data", "persistentVolumeClaim": {"claimName": self.desired.names.etcd_claim(0)}});
        self.restore_object(self.job_pod(
            location,
            true,
            run_as,
            data,
            vec![step("fetch", Job::Fetch { file }), etcdutl],
            step("finish", Job::Finish),
        ))
    }

    /// As the StatefulSet would make it, so that it takes this one.
    pub fn first_claim(self) -> Option<Object> {
        let Store::Local { size, storage_class_name, .. } = &self.desired.store else { return None };
        let metadata = ObjectMeta { labels: Some(self.labels(Etcd.name())), ..ObjectMeta::default() };
        let spec = without_nulls(workload::claim(size, storage_class_name.as_ref()));
        Some(Object::new(self.id(Kind::Claim, self.desired.names.etcd_claim(0)), metadata, json!({"spec": spec})))
    }

    /// A verdict holds for one question only, so the name changes with the question.
    fn restore_object(self, fields: Value) -> Object {
        let name = format!("{}-restore-{:.10}", self.desired.names.install, Digest::of(&fields).to_string());
        Object::new(self.id(Kind::Pod, name), self.metadata(RESTORE), fields)
    }

    fn job_container(
        self,
        name: &str,
        image: &str,
        location: &Location,
        job: &Job,
        mount: Option<(&str, &str)>,
    ) -> Value {
        let store = if location.s3.is_some() { job::LOGIN_MOUNT } else { job::VOLUME_MOUNT };
        let owner = self.owner.map(|owner| owner.uid.clone()).unwrap_or_default();
        let order = job::JobConfig { job: job.clone(), s3: location.s3.clone(), owner };
        let mounts = [("key", job::KEY_MOUNT), ("store", store)].into_iter().chain(mount);
        json!({
            "name": name,
            "image": image,
            "imagePullPolicy": self.desired.pull_policy,
            "args": ["job"],
            // The kubelet would expand `$(NAME)`.
            "env": [{"name": job::VARIABLE, "value": json!(order).to_string().replace('$', "$$")}],
            "volumeMounts": mounts.map(|(name, path)| json!({"name": name, "mountPath": path})).collect::<Value>(),
            "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}},
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
        })
    }

    /// It goes where etcd's pods may go.
    fn job_pod(
        self,
        location: &Location,
        only_reads: bool,
        run_as: RunAs,
        volume: Value,
        first: Vec<Value>,
        container: Value,
    ) -> Value {
        let secret = |volume, name: &str| json!({"name": volume, "secret": {"secretName": name, "defaultMode": 0o440}});
        let on_claim = location.claim_ref.as_ref().map(|claim| json!({"name": "store", "persistentVolumeClaim": {"claimName": claim.name, "readOnly": only_reads}}));
        let store = location.s3.as_ref().map(|s3| secret("store", &s3.secret_ref.name)).or(on_claim);
        let etcd = self.desired.workload(Etcd).map(|etcd| etcd.settings.pods.clone()).unwrap_or_default();
        let spec = json!({
            "initContainers": first,
            "containers": [container],
            "volumes": [secret("key", &location.key_secret_ref.name), store, volume],
            "restartPolicy": "Never",
            "activeDeadlineSeconds": job::DEADLINE_SECONDS,
            "terminationGracePeriodSeconds": 1,
            "imagePullSecrets": self.desired.pull_secrets.iter().map(|name| json!({"name": name})).collect::<Value>(),
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "securityContext": security_context(run_as),
            "nodeSelector": etcd.node_selector,
            "tolerations": etcd.tolerations,
            "affinity": etcd.affinity.and_then(|affinity| affinity.node_affinity).map(|nodes| json!({"nodeAffinity": nodes})),
        });
        json!({"spec": without_nulls(spec)})
    }
}

/// The `app.kubernetes.io/name` of the pods of a restore.
pub const RESTORE: &str = "karmada-restore";
