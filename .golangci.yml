version: "2"

run:
  build-tags: [conformance, e2e]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - ginkgolinter
    - gocognit
    - gocritic
    - gosec
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        controller:
          files: ["**/internal/controller/**"]
          deny:
            # The $ leaves out the pure packages below each, such as podconfig and podspec, which are shared.
            - &sidecar {pkg: github.com/agentdrain/agentdrain/internal/sidecar$, desc: &apart "controller, sidecar and cli never import each other"}
            - &cli {pkg: github.com/agentdrain/agentdrain/internal/cli, desc: *apart}
        sidecar:
          files: ["**/internal/sidecar/**", "**/cmd/sidecar/**"]
          deny:
            - &controller {pkg: github.com/agentdrain/agentdrain/internal/controller$, desc: *apart}
            - *cli
            - {pkg: k8s.io, desc: &small "the sidecar has no Kubernetes client"}
            - {pkg: sigs.k8s.io, desc: *small}
        cli:
          files: ["**/internal/cli/**"]
          deny: [*controller, *sidecar]
        ledger-is-private:
          files: ["**/internal/{cli,controller,run,sidecar}/**", "**/api/**", "!$test"]
          deny:
            - &state {pkg: github.com/agentdrain/agentdrain/internal/ledger/state, desc: "only the engine and the store know the ledger's records"}
            - &store {pkg: github.com/agentdrain/agentdrain/internal/ledger/store, desc: "runs are reached through the engine"}
            - &engine {pkg: github.com/agentdrain/agentdrain/internal/ledger/engine, desc: &layers "the ledger's layers are server, engine, store and state, and none uses an earlier one"}
            - &server {pkg: github.com/agentdrain/agentdrain/internal/ledger/server, desc: *layers}
        ledger-server:
          files: ["**/internal/ledger/server/**", "!$test"]
          deny: [*state, *store, {pkg: database/sql, desc: "runs are reached through the engine"}]
        ledger-engine:
          files: ["**/internal/ledger/engine/**"]
          deny:
            - *server
            - {pkg: net/http, desc: &typed "the engine has typed methods, and knows no transport"}
            - {pkg: google.golang.org/grpc, desc: *typed}
            - {pkg: github.com/agentdrain/agentdrain/internal/ledger/podrpc, desc: *typed}
            - {pkg: github.com/agentdrain/agentdrain/internal/ledger/controllerrpc, desc: *typed}
            - {pkg: github.com/agentdrain/agentdrain/api, desc: *typed}
        ledger-store:
          files: ["**/internal/ledger/store/**", "!$test"]
          deny: [*server, *engine]
        ledger-state:
          files: ["**/internal/ledger/state/**"]
          deny: [*server, *engine, *store]
        pure:
          files:
            - "**/internal/cli/advice/**"
            - "**/internal/controller/budget/**"
            - "**/internal/cli/convert/**"
            - "**/internal/cli/manifest/**"
            - "**/internal/controller/podspec/**"
            - "**/internal/controller/rollout/**"
            - "**/internal/run/**"
            - "**/internal/ledger/state/**"
          deny:
            - {pkg: k8s.io/client-go, desc: &pure "a pure package imports no client, clock or logger"}
            - {pkg: k8s.io/klog, desc: *pure}
            - {pkg: k8s.io/utils/clock, desc: *pure}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *pure}
            - {pkg: github.com/go-logr, desc: *pure}
            - {pkg: google.golang.org/grpc, desc: *pure}
            - {pkg: database/sql, desc: *pure}
            - {pkg: net/http, desc: *pure}
            - {pkg: log, desc: *pure}
        sdk:
          files: ["**/sdk/go/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/agentdrain/agentdrain/sdk/go]
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [revive]
        path: _test\.go$
        text: dot-imports
        source: github.com/onsi/(ginkgo|gomega)

formatters:
  enable: [gofumpt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
