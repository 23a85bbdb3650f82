# shellcheck shell=bash
# Functions for the kind clusters of the demo and of the tests. Source this file after lib.sh.
engine=$(container_engine)
export KIND_EXPERIMENTAL_PROVIDER=$engine

# Reads more fields of kind's configuration from standard input. KIND_IMAGE names another node image than kind's default.
create_cluster() { # name
  # Only some node images tell containerd to read the folder that redirect_registry writes to.
  cat <(cat <<END
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
containerdConfigPatches:
  - |
    [plugins."io.containerd.grpc.v1.cri".registry]
      config_path = "/etc/containerd/certs.d"
END
  ) - | kind create cluster --name "$1" --wait 3m ${KIND_IMAGE:+--image "$KIND_IMAGE"} --config -
}

# Makes every node pull from another address, because on a node, localhost means the node itself.
redirect_registry() { # cluster, the registry in image names, its address
  local node folder=/etc/containerd/certs.d/$2
  for node in $(kind get nodes --name "$1"); do
    printf '[host."http://%s"]\n' "$3" | "$engine" exec --interactive "$node" sh -c "mkdir -p $folder && cat >$folder/hosts.toml"
  done
}
