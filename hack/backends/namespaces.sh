# shellcheck shell=bash
# hack/cluster with no Docker and no image registry. Every host has its own network, PID, mount and cgroup
# namespace, and no route leads out of them. Killing a host's PID 1 is therefore a clean power failure.

source "$HACK/backends/namespaces-shared.sh"

HOST_INIT=$HACK/backends/namespaces-host
NETNS=agentdrain
PACKAGES=(busybox-static conntrack containerd containernetworking-plugins iproute2 iptables openssl procps runc)

check() {
  local lacks=()
  [ "$(id -u)" = 0 ] || lacks+=("you are not root")
  [ -d /sys/fs/cgroup/freezer ] || lacks+=("cgroup v1 is not mounted")
  command -v apt-get >/dev/null || lacks+=("apt-get is missing")
  command -v micromamba >/dev/null || lacks+=("micromamba is missing")
  [ ${#lacks[@]} = 0 ] || fail "the cluster needs a Docker engine that answers 'docker info'.
Without Docker it needs root on Debian or Ubuntu, with cgroup v1 and micromamba, and here:
$(printf '  - %s\n' "${lacks[@]}")"
  [ -f "$STATE/backend" ] || [ ! -e /run/netns/$NETNS-control ] ||
    fail "a cluster whose state is not in $STATE holds the network namespaces $NETNS-*; take it down first"
}

install_packages() {
  local package missing=()
  for package in "${PACKAGES[@]}"; do
    [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} != 0 ] || return 0
  echo "Installing these packages on this machine, with apt-get: ${missing[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}" >/dev/null
}

run() { "$HACK/with" kubernetes -- nsenter --net="/run/netns/$NETNS-control" "$@"; }

boot() {
  STATE=$STATE BUSYBOX=$BUSYBOX setsid "$HACK/with" kubernetes -- nsenter --net="/run/netns/$NETNS-$1" \
    unshare --pid --fork --kill-child --mount-proc --uts --ipc --cgroup \
    "$HOST_INIT" "$1" </dev/null >"$STATE/$1.log" 2>&1 &
  echo $! >"$STATE/$1.pid"
  disown
  awk -F: '$2 ~ /^[a-z,]+$/ {print "/sys/fs/cgroup/" $2 $3 "/k8s.io"}' /proc/self/cgroup >>"$STATE/cgroups"
}

# The number in a stale PID file may be another process's by now.
is_on() { [ -f "$STATE/$1.pid" ] && grep -qsF "${HOST_INIT##*/}" "/proc/$(<"$STATE/$1.pid")/cmdline"; }

power_off() {
  ! is_on "$1" || kill -KILL "$(<"$STATE/$1.pid")"
  rm -f "$STATE/$1.pid"
  ip netns del "$NETNS-$1" 2>/dev/null || true
}

credentials() {
  local token
  openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=agentdrain \
    -addext "subjectAltName=IP:$CONTROL_IP,IP:$API_SERVICE_IP,DNS:kubernetes.default.svc" \
    -keyout "$STATE/api.key" -out "$STATE/api.crt" 2>/dev/null
  openssl genrsa -out "$STATE/service-accounts.key" 2048 2>/dev/null
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$STATE/tokens.csv"
  cat >"$KUBECONFIG" <<EOT
apiVersion: v1
kind: Config
clusters: [{name: agentdrain, cluster: {server: "https://$CONTROL_IP:6443", certificate-authority: "$STATE/api.crt"}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: agentdrain, context: {cluster: agentdrain, user: admin}}]
current-context: agentdrain
EOT
}

control_network() {
  local ns=$NETNS-control node
  ip netns add $ns
  ip -n $ns link set lo up
  ip -n $ns link add br0 type bridge
  ip -n $ns addr add "$CONTROL_IP/24" dev br0
  ip -n $ns link set br0 up
  run sysctl -eqw net.bridge.bridge-nf-call-iptables=0
  for node in "${NODES[@]}"; do ip -n $ns route add "$(pod_cidr "$node")" via "$(node_ip "$node")"; done
}

start_node() {
  local ns=$NETNS-$1 peer
  ! is_on "$1" || return 0
  ip netns add "$ns"
  ip -n $NETNS-control link add "$1" type veth peer name eth0 netns "$ns"
  ip -n $NETNS-control link set "$1" master br0 up
  ip -n "$ns" addr add "$(node_ip "$1")/24" dev eth0
  ip -n "$ns" link set lo up
  ip -n "$ns" link set eth0 up
  ip -n "$ns" route add default via "$CONTROL_IP"
  for peer in "${NODES[@]}"; do
    [ "$peer" = "$1" ] || ip -n "$ns" route add "$(pod_cidr "$peer")" via "$(node_ip "$peer")"
  done
  ip netns exec "$ns" sysctl -qw net.ipv4.ip_forward=1
  # A node comes back with a new hardware address, so the hosts that are on must forget its last.
  for peer in control "${NODES[@]}"; do ! is_on "$peer" || ip -n "$NETNS-$peer" neigh flush to "$(node_ip "$1")"; done
  boot "$1"
}

# The cable goes first, so that no peer hears a connection close.
kill_node() {
  ip -n $NETNS-control link del "$1" 2>/dev/null || true
  power_off "$1"
}

node_ctr() {
  is_on "$1" || fail "node $1 is powered off"
  nsenter --mount --target "$(<"$STATE/$1.pid")" ctr -a "$CONTAINERD_SOCKET" -n k8s.io "${@:2}"
}

load() {
  local node
  for node in "${NODES[@]}"; do node_ctr "$node" images import - <"$1" >/dev/null; done
}

# Busybox serves the specs, and is every pod's sandbox image too.
busybox_image() {
  local bin=$STATE/busybox applet
  mkdir "$bin"
  cp /bin/busybox "$bin"
  for applet in $(/bin/busybox --list); do [ "$applet" = busybox ] || ln -s busybox "$bin/$applet"; done
  make -s -C "$HACK/.." image-writer
  "$HACK/../bin/hack/images" write -name "$BUSYBOX" -entrypoint "/bin/sleep infinity" -o "$STATE/busybox.tar" "$bin=/bin"
}

# A default StorageClass whose volumes every node sees, as with network storage.
storage() {
  local i
  echo '{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "kubernetes.io/no-provisioner",
    "metadata": {"name": "shared", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}}'
  for i in $(seq 16); do
    mkdir -m 777 "$STATE/volume-$i"
    cat <<EOT
{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "volume-$i"},
 "spec": {"storageClassName": "shared", "capacity": {"storage": "100Gi"}, "accessModes": ["ReadWriteOnce"],
  "hostPath": {"path": "$STATE/volume-$i"}}}
EOT
  done
}

create() {
  local node
  install_packages
  credentials
  control_network
  boot control
  busybox_image
  wait_for "the control plane" run kubectl get serviceaccount default
  for node in "${NODES[@]}"; do start_node "$node"; done
  storage | run kubectl create -f - >/dev/null
  wait_for "a node" run kubectl wait --for condition=Ready node "${NODES[@]}" --timeout 1s
}

# A cgroup can be removed only once the kernel has reaped what ran in it.
remove_cgroups() {
  local group
  while read -r group; do [ ! -d "$group" ] || find "$group" -depth -type d -delete || return; done < <(sort -u "$STATE/cgroups")
}

destroy() {
  local host
  for host in "${NODES[@]}" control; do power_off "$host"; done
  for _ in $(seq 25); do
    sleep 0.2
    ! remove_cgroups 2>/dev/null || break
  done
}
