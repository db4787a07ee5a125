version: 2
project_name: rea
dist: dist/release

before:
  hooks:
    - go run ./internal/release dist/share

builds:
  - main: ./cmd/rea
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X rea/internal/version.Number={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files:
      - README.md
      - SECURITY.md
      - LICENSE
      - docs/*
      - { src: dist/share/NOTICES, strip_parent: true, dst: . }
      - { src: dist/share/man/*, dst: man }
      - { src: dist/share/completions/*, dst: completions }

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The rea authors
    license: MIT
    section: devel
    description: |-
      reverse engineering for agents and people
      Opens a native binary, an archive, an Electron app, a .NET assembly, a
      running process or a page, and explains how it works, with its own
      analysis engine and decompiler.
    suggests: [chromium, lldb]
    contents:
      - { src: dist/share/man/*, dst: /usr/share/man/man1/ }
      - { src: dist/share/completions/rea.bash, dst: /usr/share/bash-completion/completions/rea }
      - { src: dist/share/completions/_rea, dst: /usr/share/zsh/vendor-completions/_rea }
      - { src: dist/share/completions/rea.fish, dst: /usr/share/fish/vendor_completions.d/rea.fish }
      - { src: LICENSE, dst: /usr/share/doc/rea/copyright }
      - { src: LICENSE, dst: /usr/share/doc/rea/LICENSE }
      - { src: dist/share/NOTICES, dst: /usr/share/doc/rea/NOTICES }
      - { src: README.md, dst: /usr/share/doc/rea/README.md }
      - { src: SECURITY.md, dst: /usr/share/doc/rea/SECURITY.md }
      - { src: docs/*, dst: /usr/share/doc/rea/docs/ }

snapshot:
  version_template: "{{ .Env.VERSION }}"

changelog:
  disable: true

release:
  disable: true
