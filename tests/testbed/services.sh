# shellcheck shell=bash
# The registries and the volumes that the tests need, on the testbed and on kind.

daemon() { "$@" >"$STATE/log/$1${LOG:-}.log" 2>&1 & }

start_registries() {
  htpasswd -Bbc "$STATE/htpasswd" tester secret 2>/dev/null
  local port
  for port in 5001 5002; do
    cat >"$STATE/registry-$port.yaml" <<END
version: 0.1
storage: {filesystem: {rootdirectory: $STATE/images}, delete: {enabled: true}}
http: {addr: ":$port"}
END
    [ $port = 5002 ] && echo "auth: {htpasswd: {realm: test, path: $STATE/htpasswd}}" >>"$STATE/registry-$port.yaml"
    LOG=-$port daemon docker-registry serve "$STATE/registry-$port.yaml"
  done
  await 20 curl -fs localhost:5001/v2/
  "$TESTBED/push-image" localhost:5001/pause:1 --entrypoint '/bin/busybox sleep 2147483647'
}

# Creates a default StorageClass that allows expansion. Its volumes are folders, which tests can read and damage.
create_volumes() { # the parent folder, which has the same path on the node
  kubectl create -f - >/dev/null <<END
{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "kubernetes.io/no-provisioner", "allowVolumeExpansion": true,
 "metadata": {"name": "local", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}}
END
  local n
  for n in $(seq 1 120); do
    install -d -m 777 "$1/$n"
    echo "{\"apiVersion\": \"v1\", \"kind\": \"PersistentVolume\", \"metadata\": {\"name\": \"local-$n\"}, \"spec\": {
      \"storageClassName\": \"local\", \"capacity\": {\"storage\": \"100Gi\"}, \"accessModes\": [\"ReadWriteOnce\"],
      \"hostPath\": {\"path\": \"$1/$n\"}}}"
  done | kubectl create -f - >/dev/null
}
