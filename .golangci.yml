version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable:
    [bodyclose, copyloopvar, depguard, errorlint, forbidigo, gocritic, lll, misspell, nolintlint, revive, unconvert,
     usestdlibvars]
  settings:
    depguard:
      # A file must pass every rule that matches it. A path is a prefix, unless it ends in "$".
      rules:
        # Each folder under internal/ has the list of Muster's packages that it may import. Libraries are open, except
        # to decisions. Tests may import what they need.
        core:
          files: ["**/internal/core/**", "!$test"]
          list-mode: lax
          deny: &unlisted
            - {pkg: muster.dev/muster/, desc: this folder's allow list in .golangci.yml does not have it}
          allow:
            - muster.dev/muster/api/
            - muster.dev/muster/internal/core/
        schedule:
          files: ["**/internal/schedule/**", "!$test"]
          list-mode: lax
          deny: *unlisted
          allow:
            - muster.dev/muster/api/
            - muster.dev/muster/internal/core/intset$
            - muster.dev/muster/internal/core/plan$
            - muster.dev/muster/internal/core/tracking$
            - muster.dev/muster/internal/schedule/
        kinds:
          files: ["**/internal/kinds/**", "!$test"]
          list-mode: lax
          deny: *unlisted
          allow:
            - muster.dev/muster/api/
            - muster.dev/muster/internal/core/intset$
            - muster.dev/muster/internal/core/plan$
            - muster.dev/muster/internal/core/tracking$
            - muster.dev/muster/internal/kinds/
            - muster.dev/muster/internal/schedule/
        # The controller sees the list of kinds, and no single kind.
        controller:
          files: ["**/internal/controller/**", "!$test"]
          list-mode: lax
          deny: *unlisted
          allow:
            - muster.dev/muster/api/v1alpha1$
            - muster.dev/muster/internal/core/
            - muster.dev/muster/internal/kinds$
            - muster.dev/muster/internal/kinds/workload$
            - muster.dev/muster/internal/schedule/
            - muster.dev/muster/internal/version$
            - muster.dev/muster/internal/yamlfile$
        # The auditor shares no code with the decisions that it checks.
        verify:
          files: ["**/internal/verify/**", "!$test"]
          list-mode: lax
          deny: *unlisted
          allow:
            - muster.dev/muster/api/
            - muster.dev/muster/internal/access$
            - muster.dev/muster/internal/core/plan$
            - muster.dev/muster/internal/podlog$
            - muster.dev/muster/internal/verify/
        local:
          files: ["**/internal/local/**", "!$test"]
          list-mode: lax
          deny: *unlisted
          allow:
            - muster.dev/muster/deploy$
            - muster.dev/muster/internal/access$
            - muster.dev/muster/internal/core/intset$
            - muster.dev/muster/internal/local/
            - muster.dev/muster/internal/podlog$
            - muster.dev/muster/internal/terminal$
            - muster.dev/muster/internal/version$
        # The commands see the list of kinds with the type of its items, and a description of the local cluster without its node.
        client:
          files: ["**/internal/client/**", "!$test"]
          list-mode: lax
          deny: *unlisted
          allow:
            - muster.dev/muster/api/v1alpha1$
            - muster.dev/muster/deploy$
            - muster.dev/muster/internal/client/
            - muster.dev/muster/internal/core/
            - muster.dev/muster/internal/kinds$
            - muster.dev/muster/internal/kinds/kind$
            - muster.dev/muster/internal/kinds/workload$
            - muster.dev/muster/internal/local/profile$
            - muster.dev/muster/internal/podlog$
            - muster.dev/muster/internal/schedule/
            - muster.dev/muster/internal/terminal$
            - muster.dev/muster/internal/verify/audit$
            - muster.dev/muster/internal/yamlfile$
        cli:
          files: ["**/internal/cli/**", "!$test"]
          list-mode: lax
          deny: *unlisted
          allow:
            - muster.dev/muster/api/
            - muster.dev/muster/deploy$
            - muster.dev/muster/internal/access$
            - muster.dev/muster/internal/client/
            - muster.dev/muster/internal/controller$
            - muster.dev/muster/internal/core/
            - muster.dev/muster/internal/kinds
            - muster.dev/muster/internal/local/
            - muster.dev/muster/internal/podlog$
            - muster.dev/muster/internal/schedule/
            - muster.dev/muster/internal/terminal$
            - muster.dev/muster/internal/verify/
            - muster.dev/muster/internal/version$
        # Any other folder is a leaf and imports nothing of Muster's, so a new one is closed until it gets a list.
        leaves:
          files:
            - "**/internal/**"
            - "!**/internal/{core,schedule,kinds,controller,verify,local,client,cli}/**"
            - "!$test"
          list-mode: lax
          deny: *unlisted

        # A decision depends on its snapshot alone. It makes no request, reads no file and holds no lock.
        decisions:
          files:
            - "**/internal/{kinds,schedule}/**"
            - "**/internal/core/{intset,plan,tracking}/**"
            - "!**/internal/schedule/fit/{affinity,handle,plugins,storage}.go"
            - "!**/internal/schedule/devices/{allocate,selector}.go"
            - "!**/internal/kinds/{loadtest/driver,volcanojob/plugins/ssh}.go"
            - "!$test"
          list-mode: strict
          allow:
            - bytes$
            - cmp$
            - compress/
            - container/
            - crypto/sha1$
            - crypto/sha256$
            - encoding/
            - errors$
            - flag$
            - fmt$
            - github.com/google/uuid$
            - github.com/robfig/cron/v3$
            - hash/
            - io$
            - iter$
            - k8s.io/api/
            - k8s.io/apimachinery/
            - k8s.io/apiserver/pkg/quota/
            - k8s.io/component-helpers/
            - k8s.io/dynamic-resource-allocation/structured$
            - k8s.io/kube-scheduler/framework$
            - k8s.io/kubernetes/pkg/apis/
            - k8s.io/kubernetes/pkg/quota/
            - k8s.io/kubernetes/pkg/scheduler/
            - k8s.io/utils/ptr$
            - maps$
            - math$
            - math/bits$
            - muster.dev/muster/
            - path$
            - regexp$
            - sigs.k8s.io/jobset/api/
            - sigs.k8s.io/jobset/pkg/constants$
            - sigs.k8s.io/yaml$
            - slices$
            - sort$
            - strconv$
            - strings$
            - time$
            - time/tzdata$
            - unicode
            - volcano.sh/apis/pkg/apis/
        # These files need more. The scheduler's plugins take a context. The ssh plugin makes a random key, in an
        # effect that the engine runs. A LoadTest's driver is given addresses, which package net formats.
        decisions-with-exceptions:
          files:
            - "**/internal/schedule/fit/{affinity,plugins,storage}.go"
            - "**/internal/kinds/{loadtest/driver,volcanojob/plugins/ssh}.go"
          deny:
            - {pkg: k8s.io/client-go/, desc: decisions make no requests}
            - {pkg: net/http, desc: decisions make no requests}
            - {pkg: os, desc: decisions depend on the snapshot alone}
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions make no requests}
            - {pkg: sync, desc: decisions hold no state}
        # The allocator of devices takes a context. Compiled selectors and their verdicts, which are the results of pure
        # functions, are kept under a lock.
        device-allocator:
          files: ["**/internal/schedule/devices/{allocate,selector}.go"]
          deny:
            - {pkg: k8s.io/client-go/, desc: decisions make no requests}
            - {pkg: net/http, desc: decisions make no requests}
            - {pkg: os, desc: decisions depend on the snapshot alone}
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions make no requests}
        # The scheduler's plugins read through informers and listers, which this one file feeds from the snapshot.
        scheduler-handle:
          files: ["**/internal/schedule/fit/handle.go"]
          list-mode: strict
          allow:
            - context$
            - k8s.io/api/
            - k8s.io/apimachinery/
            - k8s.io/client-go/informers
            - k8s.io/client-go/kubernetes$
            - k8s.io/client-go/listers/
            - k8s.io/client-go/tools/cache$
            - k8s.io/client-go/util/workqueue$
            - k8s.io/kube-scheduler/framework$
            - k8s.io/kubernetes/pkg/scheduler/
            - muster.dev/muster/

        control-plane:
          files: ["$all", "!**/cmd/muster/**", "!**/test/e2e/**"]
          deny:
            - {pkg: muster.dev/muster/internal/local/controlplane, desc: each binary that links it takes long to build}
        jobset-controller:
          files: ["$all", "!**/internal/local/controlplane/**"]
          deny:
            - {pkg: sigs.k8s.io/jobset/pkg/controllers, desc: only the local cluster runs JobSet's controller}
            - {pkg: sigs.k8s.io/jobset/pkg/webhooks, desc: they link JobSet's controller}
        everywhere:
          deny:
            - {pkg: k8s.io/kubernetes/pkg/controller/job, desc: the built-in controller is only a peer}
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: test against the real API server or the simulator}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against the real API server or the simulator}
    forbidigo:
      forbid:
        - {pattern: ^time\.Sleep$, msg: wait on a condition}
        - pattern: ^(time\.(Now|Since|Until|After|AfterFunc|Tick|NewTimer|NewTicker)|metav1\.Now)$
          msg: a decision takes the time from its snapshot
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
  exclusions:
    rules:
      # Only decisions are forbidden the clock.
      - linters: [forbidigo]
        text: from its snapshot
        path-except: ^internal/(kinds|schedule|core/(intset|plan|tracking))/
      - linters: [forbidigo]
        text: from its snapshot
        path: _test\.go$
      # Markers and directives cannot be wrapped.
      - linters: [lll]
        source: ^\s*//( \+kubebuilder:|go:generate )
formatters:
  enable: [gofmt, golines]
  settings:
    golines: {max-len: 120, tab-len: 4, reformat-tags: false}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
