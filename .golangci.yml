version: "2"

run:
  timeout: 15m
  allow-serial-runners: true
  build-tags: [live, release]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
  settings:
    depguard:
      rules:
        # Imports point one way: doors, catalog, session, providers, analysers.
        analysers:
          files:
            - "**/internal/native/**"
            - "**/internal/artifact/**"
            - "**/internal/javascript/**"
            - "**/internal/dotnet/**"
            - "**/internal/capture/**"
            - "**/internal/store/**"
            - "**/internal/proc/**"
          deny:
            - { pkg: rea/internal/tool, desc: analysers know nothing of tools }
            - { pkg: rea/internal/evidence, desc: analysers know nothing of Evidence }
            - { pkg: rea/internal/provider, desc: analysers know nothing of providers }
            - { pkg: rea/internal/session, desc: analysers know nothing of sessions }
            - { pkg: rea/internal/catalog, desc: analysers know nothing of tools }
            - { pkg: github.com/modelcontextprotocol, desc: analysers know nothing of MCP }
        core:
          files:
            - "**/internal/tool/**"
            - "**/internal/evidence/**"
            - "**/internal/provider/**"
          deny:
            - { pkg: rea/internal/session, desc: the session stands above these packages }
            - { pkg: rea/internal/catalog, desc: the catalog stands above these packages }
        below-doors:
          files:
            - "**/internal/**"
            - "!**/internal/cli/**"
            - "!**/internal/release/**"
            - "!$test"
          deny:
            - { pkg: rea/internal/cli$, desc: only main uses the CLI }
        catalog:
          files:
            - "**/internal/catalog/**"
            - "**/internal/session/**"
          deny:
            - { pkg: rea/internal/mcpserver, desc: tools serve every door }
            - { pkg: rea/internal/host, desc: tools serve every door }
            - { pkg: rea/internal/workbench, desc: tools serve every door }
            - { pkg: github.com/modelcontextprotocol, desc: tools serve every door }
        servers:
          files:
            - "**/internal/host/**"
            - "**/internal/bridge/**"
            - "**/internal/mcpserver/**"
          deny:
            - { pkg: rea/internal/agent, desc: the agent is a client of the host }
            - { pkg: rea/internal/pods, desc: extensions are given to the host }
            - { pkg: rea/internal/n8n, desc: extensions are given to the host }
            - { pkg: rea/internal/commandroom, desc: extensions are given to the host }
            - { pkg: rea/internal/workbench, desc: the workbench is a client of the host }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
