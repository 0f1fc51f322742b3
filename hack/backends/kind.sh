# shellcheck shell=bash
# hack/cluster on kind. This has never been run against a Docker engine.

export KIND_CLUSTER_NAME=agentdrain

kind() { "$HACK/with" kind -- kind "$@"; }
container() { echo "$KIND_CLUSTER_NAME-worker${1#n}" | sed 's/1$//'; }

check() { command -v kubectl >/dev/null || fail "install kubectl, and try again"; }

create() {
  echo "Docker will pull kind's node image (about 1 GB) and busybox, unless it has them."
  kind create cluster --wait 2m --config - <<EOT
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
- role: control-plane
$(printf -- '- {role: worker, kubeadmConfigPatches: ["kind: JoinConfiguration\\nnodeRegistration: {name: %s}"]}\n' "${NODES[@]}")
EOT
  kubectl wait --for condition=Ready node "${NODES[@]}" --timeout 2m
  printf 'FROM busybox:1.37\nUSER 65532:65532\nENTRYPOINT ["/bin/sleep", "infinity"]\n' | docker build -q -t "$BUSYBOX" -
  kind load docker-image "$BUSYBOX"
}

destroy() { kind delete cluster; }
run() { "$@"; }
load() { kind load image-archive "$1"; }
node_ctr() { docker exec -i "$(container "$1")" ctr -n k8s.io "${@:2}"; }
kill_node() { docker kill "$(container "$1")"; }
start_node() { docker start "$(container "$1")"; }
