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
        path-except: ^internal/((promotion|tenancy)/[^/]+$|promotion/(artifact|gate|ledger|pace)/|kube/(condition|health)/|kpssh/pool/|remote/giturl/)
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
        path: ^internal/manifest/render/(survey|references)\.go$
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

    # The layout of docs/architecture.md. A name is a prefix unless it ends in $. Where
    # both lists match an import, the longer prefix wins. Tests may reach across.
    depguard:
      rules:
        # Other projects import the types.
        api:
          files: ["**/api/{v1alpha1,karpenter}/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-cd/sluice/internal/, desc: the API imports nothing of Sluice}

        # The manifest packages work without the rest.
        manifest:
          list-mode: lax
          files: ["**/internal/manifest/**", "!$test"]
          allow:
            - github.com/sluice-cd/sluice/internal/manifest/
          deny:
            - {pkg: github.com/sluice-cd/sluice/, desc: manifest packages import only each other}

        # What the parts share knows none of them.
        shared:
          list-mode: lax
          files: ["**/internal/{kube,remote}/**", "!$test"]
          allow:
            - github.com/sluice-cd/sluice/internal/kube
            - github.com/sluice-cd/sluice/internal/manifest/
            - github.com/sluice-cd/sluice/internal/remote/
            - github.com/sluice-cd/sluice/internal/version
          deny:
            - {pkg: github.com/sluice-cd/sluice/internal/, desc: kube and remote import no part and no entry point}

        # The parts meet only through API objects.
        promotion:
          list-mode: lax
          files: ["**/internal/promotion/**", "!$test"]
          allow:
            - github.com/sluice-cd/sluice/internal/promotion
            - github.com/sluice-cd/sluice/internal/kube
            - github.com/sluice-cd/sluice/internal/manifest/
            - github.com/sluice-cd/sluice/internal/remote/
            - github.com/sluice-cd/sluice/internal/version
          deny:
            - {pkg: github.com/sluice-cd/sluice/internal/, desc: a part imports no other part and no entry point}

        tenancy:
          list-mode: lax
          files: ["**/internal/tenancy/**", "!$test"]
          allow:
            - github.com/sluice-cd/sluice/internal/tenancy
            - github.com/sluice-cd/sluice/internal/kube
            - github.com/sluice-cd/sluice/internal/manifest/
            - github.com/sluice-cd/sluice/internal/remote/
            - github.com/sluice-cd/sluice/internal/version
          deny:
            - {pkg: github.com/sluice-cd/sluice/internal/, desc: a part imports no other part and no entry point}

        kpssh:
          list-mode: lax
          files: ["**/internal/kpssh/**", "!$test"]
          allow:
            - github.com/sluice-cd/sluice/internal/kpssh
            - github.com/sluice-cd/sluice/internal/kube
            - github.com/sluice-cd/sluice/internal/manifest/
            - github.com/sluice-cd/sluice/internal/remote/
            - github.com/sluice-cd/sluice/internal/version
          deny:
            - {pkg: github.com/sluice-cd/sluice/internal/, desc: a part imports no other part and no entry point}

        # Values in, values out. The exclusion for forbidigo above names the same packages.
        rules:
          list-mode: lax
          files: ["**/internal/{promotion,tenancy}/*.go", "**/internal/promotion/{artifact,gate,ledger,pace}/**", "**/internal/{kube/condition,kube/health,kpssh/pool,remote/giturl}/**", "!$test"]
          allow:
            - github.com/sluice-cd/sluice/internal/kpssh/pool
            - github.com/sluice-cd/sluice/internal/kube/condition
            - github.com/sluice-cd/sluice/internal/kube/health
            - github.com/sluice-cd/sluice/internal/manifest/
            - github.com/sluice-cd/sluice/internal/promotion$
            - github.com/sluice-cd/sluice/internal/promotion/artifact
            - github.com/sluice-cd/sluice/internal/promotion/gate
            - github.com/sluice-cd/sluice/internal/promotion/ledger
            - github.com/sluice-cd/sluice/internal/remote/giturl
          deny:
            - {pkg: github.com/sluice-cd/sluice/internal/, desc: a rule imports only rules and manifest packages}
            - {pkg: k8s.io/client-go, desc: a rule calls no API server}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a rule calls no API server}
            - {pkg: net/http, desc: a rule uses no network}
            - {pkg: os, desc: a rule uses no disk or process}

        # Only server/wiring and kpssh's root know the controllers, which meet only through API objects.
        controllers:
          files: ["**/internal/{cli,kpssh/*,promotion,server/web,tenancy}/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-cd/sluice/internal/kpssh/controller, desc: only the wiring imports a controller}
            - {pkg: github.com/sluice-cd/sluice/internal/promotion/controller, desc: only the wiring imports a controller}
            - {pkg: github.com/sluice-cd/sluice/internal/tenancy/controller, desc: only the wiring imports a controller}

        # The CLI stays small, and so starts fast.
        cli:
          files: ["**/cmd/sluice/*.go", "**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-cd/sluice/internal/kpssh$, desc: the CLI links no Karpenter}
            - {pkg: github.com/sluice-cd/sluice/internal/kpssh/provider, desc: the CLI links no Karpenter}
            - {pkg: sigs.k8s.io/karpenter, desc: the CLI links no Karpenter}
            - {pkg: github.com/sluice-cd/sluice/internal/server$, desc: the CLI links no controller}
            - {pkg: github.com/sluice-cd/sluice/internal/server/wiring, desc: the CLI links no controller}
            - {pkg: github.com/sluice-cd/sluice/internal/server/signon, desc: the CLI checks no ID token}
            - {pkg: github.com/sluice-cd/sluice/internal/remote/signature, desc: the CLI links no Sigstore}

        # Linking it is slow, so tests too start the one program that has it.
        control-plane:
          list-mode: lax
          files: ["$all", "!**/cmd/sluice-local/**", "!**/internal/local/**", "!**/test/bench/seed_test.go"]
          allow:
            - github.com/sluice-cd/sluice/internal/local/datadir
          deny:
            - {pkg: github.com/sluice-cd/sluice/internal/local, desc: only sluice-local embeds the control plane}
            - {pkg: go.etcd.io/etcd, desc: only sluice-local embeds etcd}

        # The review takes the API server's defaults and validation, and nothing else of it.
        kubernetes:
          files: ["$all", "!**/cmd/sluice-local/**", "!**/internal/local/**", "!**/internal/manifest/review/builtin/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: only sluice-local and review/builtin import Kubernetes}

        validation:
          list-mode: lax
          files: ["**/internal/manifest/review/builtin/**"]
          allow:
            - k8s.io/kubernetes/pkg/api/
            - k8s.io/kubernetes/pkg/apis/
            - k8s.io/kubernetes/pkg/capabilities
            - k8s.io/kubernetes/pkg/features
          deny:
            - {pkg: k8s.io/kubernetes, desc: the registry and the rest bring in storage and servers}

        # Test support stays out of the programs.
        testkit:
          files: ["$all", "!**/internal/testkit/**", "!$test"]
          deny:
            - {pkg: github.com/sluice-cd/sluice/internal/testkit, desc: only tests import testkit}

        # Fake clients skip validation, defaults and admission.
        no-fakes:
          files: ["$all"]
          deny:
            - {pkg: k8s.io/client-go/discovery/fake, desc: use the real API server of testkit}
            - {pkg: k8s.io/client-go/dynamic/fake, desc: use the real API server of testkit}
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: use the real API server of testkit}
            - {pkg: k8s.io/client-go/metadata/fake, desc: use the real API server of testkit}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: use the real API server of testkit}
