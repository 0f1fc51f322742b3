#!/usr/bin/env bash
# An agent with no SDK. Its handler "count" counts up to its input, with a checkpoint at each number.
# docs/protocol.md describes the calls.
set -euo pipefail

call() {
  curl --silent --show-error --fail --no-buffer --header 'Agentdrain-Protocol: 1' \
    "http://${AGENTDRAIN_ADDRESS:-127.0.0.1:7421}/v1/$1" "${@:2}"
}

# Any request may be repeated, so a restart of the sidecar or the ledger only delays it.
persist() { call "$@" --retry 100 --retry-delay 1 --retry-connrefused; }

count() {
  local run=runs/$1 epoch=$2 checkpoints=$3 n=0 target verdict
  target=$(persist "$run/input")
  ((checkpoints == 0)) || n=$(persist "$run/state")
  while [ "$n" -lt "$target" ]; do
    sleep 0.1 # The step's work.
    n=$((n + 1))
    verdict=$(persist "$run/checkpoint?epoch=$epoch&seq=$n" --data-binary "$n")
    [ "$verdict" = continue ] || return 0
  done
  persist "$run/succeed?epoch=$epoch&seq=$((n + 1))" --data-binary "counted to $n" >/dev/null
}

# A real agent would parse the JSON, and percent-encode the ID.
assigned='^\{"type":"run","run":"([A-Za-z0-9_-]+)","epoch":([0-9]+),.*"checkpoints":([0-9]+)'
persist "processes/$$/attach" --data '{"handlers": ["count"]}' | while read -r event; do
  if [[ $event =~ $assigned ]]; then count "${BASH_REMATCH[@]:1}" & fi
done
