# shellcheck shell=bash disable=SC2034
# What namespaces.sh and the hosts that it boots agree on.

CONTROL_IP=10.77.0.1
POD_CIDR=10.78.0.0/16
SERVICE_CIDR=10.79.0.0/24
API_SERVICE_IP=10.79.0.1
# Inside a node's private /run.
CONTAINERD_SOCKET=/run/agentdrain-containerd.sock

node_ip() { echo "10.77.0.$((10 + ${1#n}))"; }
pod_cidr() { echo "10.78.${1#n}.0/24"; }

wait_for() {
  local what=$1 deadline=$((SECONDS + 120))
  until "${@:2}" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      tail -n 5 "$STATE"/*.log >&2
      echo "hack/cluster: $what did not come up; its logs end as above" >&2
      exit 1
    fi
    sleep 0.2
  done
}
