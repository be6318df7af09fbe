version: "2"

run:
  timeout: 30m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt

linters:
  default: none
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gochecknoinits
    - govet
    - ineffassign
    - misspell
    - nolintlint
    - staticcheck
    - unconvert
    - unused

  exclusions:
    rules:
      # Only the rules are kept from the wall clock.
      - linters: [forbidigo]
        path-except: ^internal/(condition|gate|health|pool|promotion|tenant)/
      - linters: [forbidigo]
        path: _test\.go$
      # These errors are advice for people, in whole sentences.
      - linters: [staticcheck]
        path: ^internal/cli/
        text: ST1005
      # Karpenter takes only the older recorder.
      - linters: [staticcheck]
        path: ^internal/kpssh/
        text: "SA1019.*GetEventRecorderFor"
      # Overlays still use Kustomize's deprecated fields.
      - linters: [staticcheck]
        path: ^internal/manifest/render/survey\.go$
        text: SA1019

  settings:
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|Tick)$
          msg: a rule is given the time by its caller

    misspell:
      # The tests of error messages need a typo.
      ignore-rules: [verison]

    nolintlint:
      require-explanation: true
      require-specific: true

    # The layers of docs/architecture.md. Where both lists match an import, the
    # longer prefix wins. Tests may reach across layers.
    depguard:
      rules:
        # Other projects import the types.
        api:
          list-mode: lax
          files:
            - "**/api/v1alpha1/**"
            - "**/api/karpenter/**"
            - "!$test"
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/
              desc: the API imports nothing of Sluice

        # The manifest packages work without the rest.
        manifest:
          list-mode: lax
          files:
            - "**/internal/manifest/**"
            - "!$test"
          allow:
            - github.com/sluice-cd/sluice/internal/manifest/
          deny:
            - pkg: github.com/sluice-cd/sluice/
              desc: manifest packages import only each other

        # Values in, values out.
        rules:
          list-mode: lax
          files:
            - "**/internal/{condition,gate,health,pool,promotion,tenant}/**"
            - "!$test"
          allow:
            - github.com/sluice-cd/sluice/internal/condition
            - github.com/sluice-cd/sluice/internal/gate
            - github.com/sluice-cd/sluice/internal/health
            - github.com/sluice-cd/sluice/internal/pool
            - github.com/sluice-cd/sluice/internal/promotion
            - github.com/sluice-cd/sluice/internal/tenant
            - github.com/sluice-cd/sluice/internal/manifest/
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/
              desc: a rule imports only rules, manifest packages and the API
            - pkg: k8s.io/client-go
              desc: a rule calls no API server
            - pkg: net/http
              desc: a rule uses no network
            - pkg: os
              desc: a rule uses no disk, environment or process
            - pkg: sigs.k8s.io/controller-runtime
              desc: a rule calls no API server

        # One outside system each, in the terms of no rule.
        adapters:
          list-mode: lax
          files:
            - "**/internal/{forge,git,install,kube,outbound,prometheus,ratelimit,registry,ssh}/**"
            - "!$test"
          allow:
            - github.com/sluice-cd/sluice/internal/condition
            - github.com/sluice-cd/sluice/internal/forge
            - github.com/sluice-cd/sluice/internal/manifest/
            - github.com/sluice-cd/sluice/internal/outbound
            - github.com/sluice-cd/sluice/internal/version
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/
              desc: an adapter imports no controller, step, entry point or unrelated adapter

        # The adapters that speak in the terms of a rule.
        stores:
          list-mode: lax
          files:
            - "**/internal/{bootstrap,shim,store,tenantstore,trigger}/**"
            - "!$test"
          allow:
            - github.com/sluice-cd/sluice/internal/condition
            - github.com/sluice-cd/sluice/internal/pool
            - github.com/sluice-cd/sluice/internal/promotion
            - github.com/sluice-cd/sluice/internal/store
            - github.com/sluice-cd/sluice/internal/tenant
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/
              desc: these import only rules, store and the API

        # Above the rules and adapters, below the controllers.
        steps-and-ops:
          list-mode: lax
          files:
            - "**/internal/{applier,delivery,machine,onboard,ops,placement,step,verify,web}/**"
            - "!$test"
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/controller
              desc: steps and actions import no controller

        # Only internal/controller itself knows them all.
        controllers:
          list-mode: lax
          files:
            - "**/internal/controller/*/**"
            - "!$test"
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/controller
              desc: controllers meet only through API objects

        # Imports run downward.
        entry-points:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!**/internal/{cli,kpssh,local,onboard,server,testkit,web}/**"
            - "!$test"
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/cli
              desc: nothing below imports an entry point
            - pkg: github.com/sluice-cd/sluice/internal/kpssh
              desc: nothing below imports an entry point
            - pkg: github.com/sluice-cd/sluice/internal/local
              desc: nothing below imports an entry point
            - pkg: github.com/sluice-cd/sluice/internal/onboard
              desc: nothing below imports an entry point
            - pkg: github.com/sluice-cd/sluice/internal/server
              desc: nothing below imports an entry point
            - pkg: github.com/sluice-cd/sluice/internal/web
              desc: nothing below imports an entry point

        # Promotion, tenancy and capacity meet only through API objects.
        promotion:
          list-mode: lax
          files:
            - "**/internal/{gate,health,promotion,step,verify}/**"
            - "!$test"
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/pool
              desc: promotion knows nothing of capacity
            - pkg: github.com/sluice-cd/sluice/internal/tenant
              desc: promotion knows nothing of tenancy

        # As above, for tenancy.
        tenancy:
          list-mode: lax
          files:
            - "**/internal/{delivery,tenant,tenantstore}/**"
            - "!$test"
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/pool
              desc: tenancy knows nothing of capacity
            - pkg: github.com/sluice-cd/sluice/internal/promotion
              desc: tenancy knows nothing of promotion

        # As above, for capacity.
        capacity:
          list-mode: lax
          files:
            - "**/internal/{bootstrap,kpssh,machine,pool,shim}/**"
            - "!$test"
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/promotion
              desc: capacity knows nothing of promotion
            - pkg: github.com/sluice-cd/sluice/internal/tenant
              desc: capacity knows nothing of tenancy

        # The CLI stays small, and so starts fast.
        cli:
          list-mode: lax
          files:
            - "**/cmd/sluice/*.go"
            - "**/internal/cli/**"
            - "!$test"
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/controller
              desc: the CLI links no controller
            - pkg: github.com/sluice-cd/sluice/internal/kpssh
              desc: the CLI links no Karpenter
            - pkg: github.com/sluice-cd/sluice/internal/server
              desc: the CLI links no server
            - pkg: sigs.k8s.io/karpenter
              desc: the CLI links no Karpenter

        # Linking it is slow, so tests too start the one program that has it.
        control-plane:
          list-mode: lax
          files:
            - "$all"
            - "!**/cmd/sluice-local/**"
            - "!**/internal/local/**"
          allow:
            - github.com/sluice-cd/sluice/internal/local/datadir
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/local
              desc: only sluice-local embeds the control plane
            - pkg: go.etcd.io/etcd
              desc: only sluice-local embeds etcd
            - pkg: k8s.io/kubernetes
              desc: only sluice-local embeds Kubernetes

        # Test support stays out of the programs.
        testkit:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/testkit/**"
            - "!$test"
          deny:
            - pkg: github.com/sluice-cd/sluice/internal/testkit
              desc: only tests import testkit

        # Fake clients skip validation, defaults and admission.
        no-fakes:
          list-mode: lax
          files:
            - "$all"
          deny:
            - pkg: k8s.io/client-go/discovery/fake
              desc: test against the real API server with testkit
            - pkg: k8s.io/client-go/dynamic/fake
              desc: test against the real API server with testkit
            - pkg: k8s.io/client-go/kubernetes/fake
              desc: test against the real API server with testkit
            - pkg: k8s.io/client-go/metadata/fake
              desc: test against the real API server with testkit
            - pkg: sigs.k8s.io/controller-runtime/pkg/client/fake
              desc: test against the real API server with testkit
