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
            - &sidecar {pkg: github.com/agentdrain/agentdrain/internal/sidecar, desc: &apart "controller, sidecar and cli never import each other"}
            - &cli {pkg: github.com/agentdrain/agentdrain/internal/cli, desc: *apart}
        sidecar:
          files: ["**/internal/sidecar/**", "**/cmd/sidecar/**"]
          deny:
            - &controller {pkg: github.com/agentdrain/agentdrain/internal/controller, desc: *apart}
            - *cli
            - {pkg: k8s.io, desc: &small "the sidecar has no Kubernetes client"}
            - {pkg: sigs.k8s.io, desc: *small}
        cli:
          files: ["**/internal/cli/**"]
          deny: [*controller, *sidecar]
        pure:
          files:
            - "**/internal/advice/**"
            - "**/internal/budget/**"
            - "**/internal/convert/**"
            - "**/internal/manifest/**"
            - "**/internal/podspec/**"
            - "**/internal/rollout/**"
            - "**/internal/run/**"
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
