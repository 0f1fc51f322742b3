# Worked cases of the budget. `spec` is merged into an AgentWorkload; `want` is in seconds.
- name: short runs finish for 40s, and long ones yield by second 45 of 60
  spec:
    profile: {runDuration: {p50: 10s, p99: 10m}, longestStep: 5s}
    drain: {finishWindow: 40s}
  want: {grace: 60, preStop: 52, finishWindow: 40, fits: true}
- name: hours-long runs need only enough grace to checkpoint
  spec:
    profile: {runDuration: {p50: 10m, p99: 2h}, longestStep: 15s}
  want: {grace: 30, preStop: 22, finishWindow: 0, fits: true}
- name: short runs are simply finished
  spec:
    profile: {runDuration: {p50: 3s, p99: 12s}, longestStep: 2500ms}
  want: {grace: 30, preStop: 22, finishWindow: 12, fits: true}
- name: an unmodified app with a 20s drain
  spec:
    profile: {runDuration: {p99: 20s}, cleanup: 1s}
    drain: {mode: Signal, margin: 2s}
  want: {grace: 30, preStop: 5, finishWindow: 20, fits: true}
- name: runs that cannot be checkpointed get their p99
  spec:
    profile: {runDuration: {p99: 20m}}
    drain: {mode: Finish}
  want: {grace: 1213, preStop: 1205, finishWindow: 1200, fits: true}
- name: a 30s ceiling leaves 18s, which a 90s run does not fit
  spec:
    profile: {runDuration: {p99: 90s}}
    drain: {mode: Finish, margin: 3s, maxGracePeriod: 30s}
  want: {grace: 30, preStop: 23, finishWindow: 18, fits: false}
- name: a spot node's 15s takes the finish window, then propagation
  spec:
    profile: {runDuration: {p50: 10s, p99: 5m}, longestStep: 3s}
    drain: {maxGracePeriod: 15s}
  want: {grace: 15, preStop: 7, finishWindow: 0, fits: true}
- name: a step longer than the ceiling
  spec:
    profile: {runDuration: {p99: 1h}, longestStep: 5m}
    drain: {maxGracePeriod: 2m}
  want: {grace: 120, preStop: 120, finishWindow: 0, fits: false}
- name: a 6s ceiling goes to the checkpoint before cleanup and margin
  spec:
    profile: {runDuration: {p99: 1h}, longestStep: 1s}
    drain: {maxGracePeriod: 6s}
  want: {grace: 6, preStop: 3, finishWindow: 0, fits: false}
