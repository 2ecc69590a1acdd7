version: 2
project_name: muster
builds:
  - id: muster
    main: ./cmd/muster
    binary: muster
    env: &env [CGO_ENABLED=0]
    flags: &flags [-trimpath]
    ldflags: &ldflags ["-s -w -X muster.dev/muster/internal/version.release=v{{ .Version }}"]
    targets: &targets [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
  - {id: muster-driver, main: ./cmd/muster-driver, binary: muster-driver, env: *env, flags: *flags, ldflags: *ldflags, targets: *targets}
archives:
  - files: [LICENSE, README.md, docs, examples]
changelog:
  disable: true
release:
  prerelease: auto
