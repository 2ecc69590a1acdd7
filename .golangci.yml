version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, gocritic, lll, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    depguard:
      rules:
        decisions:
          files: ["**/internal/kinds/**", "**/internal/core/tracking/**", "**/internal/core/plan/**", "**/internal/schedule/gang/**", "**/internal/schedule/admission/**", "**/internal/schedule/command/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: decisions make no requests}
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions make no requests}
            - {pkg: muster.dev/muster/internal/core/engine, desc: decisions return plans and leave the writing to the engine}
            - {pkg: net/http, desc: decisions make no requests}
            - {pkg: os, desc: decisions depend on the snapshot alone}
            - {pkg: sync, desc: decisions hold no state and start no goroutine}
        engine:
          files: ["**/internal/core/engine/**"]
          deny:
            - {pkg: muster.dev/muster/internal/kinds, desc: the engine knows no kind}
        auditor:
          files: ["**/internal/verify/audit/**"]
          deny:
            - {pkg: muster.dev/muster/internal/kinds, desc: the auditor shares no decision code}
            - {pkg: muster.dev/muster/internal/core/tracking, desc: the auditor shares no decision code}
            - {pkg: muster.dev/muster/internal/schedule/gang, desc: the auditor shares no decision code}
            - {pkg: muster.dev/muster/internal/schedule/fit, desc: the auditor shares no decision code}
            - {pkg: muster.dev/muster/internal/schedule/admission, desc: the auditor shares no decision code}
            - {pkg: muster.dev/muster/internal/core/intset, desc: the auditor shares no decision code}
            - {pkg: muster.dev/muster/internal/core/engine, desc: the auditor shares no decision code}
        control-plane:
          files: ["$all", "!**/cmd/muster/**", "!**/test/e2e/**"]
          deny:
            - {pkg: muster.dev/muster/internal/local/controlplane, desc: each binary that links it takes long to build}
        everywhere:
          deny:
            - {pkg: k8s.io/kubernetes/pkg/controller/job, desc: the built-in controller is only a peer}
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: test against the real API server or the simulator}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against the real API server or the simulator}
    forbidigo:
      forbid:
        - {pattern: ^time\.Sleep$, msg: wait on a condition}
    lll: {line-length: 120, tab-width: 4}
    revive:
      rules:
        - {name: exported}
        - {name: package-comments}
        - {name: context-as-argument, arguments: [{allowTypesBefore: "*testing.T"}]}
        - {name: error-strings}
        - {name: indent-error-flow}
        - {name: receiver-naming}
        - {name: unused-parameter}
        - {name: var-naming}
formatters:
  enable: [gofmt, golines]
  settings:
    golines: {max-len: 120, tab-len: 4, reformat-tags: false}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
