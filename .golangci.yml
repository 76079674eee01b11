version: "2"

run:
  build-tags: [backends, controllers, release, repositories]
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point down: cmd, cli, the edges and the rules, the values. Tests may import upwards.
    depguard:
      rules:
        # A package is held to this unless it is named here, so a new one is covered from the start.
        rules-and-values-are-pure:
          files: ["**/internal/**", "!**/internal/{change,cli,cloud,dev,engine,report,source}/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/change, desc: &edge rules and values import no edge}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/engine, desc: *edge}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/report, desc: *edge}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/source, desc: *edge}
            - {pkg: github.com/spf13, desc: flags and commands belong in cli}
            - {pkg: k8s.io/cli-runtime, desc: &io rules and values do no I/O}
            - {pkg: k8s.io/client-go, desc: *io}
            - {pkg: net/http, desc: *io}
            - {pkg: os$, desc: *io}
            - {pkg: os/exec, desc: *io}
        values-and-edges-know-no-rule:
          files: ["**/internal/{change,cloud,finding,graph,guard,inventory,plan,selection,source,text,vm}/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/audit, desc: &rule values and edges import no rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/baseline, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/controllers, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/datamover, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/gate, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/gitops, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/helm, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/peerpod, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/pivot, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/predict, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/protect, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/repair, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/tree, desc: *rule}
        controllers-know-no-question:
          files: ["**/internal/controllers/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/audit, desc: &asks a controller declares effects and asks no question}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/predict, desc: *asks}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/repair, desc: *asks}
        edges-know-no-engine:
          files: ["**/internal/{change,cloud,source}/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/engine, desc: &down imports point down from the engine}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/report, desc: *down}
        the-engine-has-no-flags-and-prints-nothing:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: github.com/spf13, desc: flags and commands belong in cli}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/report, desc: printing belongs in cli}
        commands-ask-the-engine:
          files: ["**/internal/cli/{dmmigrate,owner,peerpodgc}/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/graph, desc: &own a command has no prediction or reader of its own}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/source/live, desc: *own}
        only-cmd-imports-cli:
          files: ["**/internal/**", "!**/internal/{cli,dev}/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/cli, desc: imports point down from cli}
        clouds-link-into-one-plugin:
          files: [$all, "!**/internal/cloud/**", "!**/internal/dev/cloudtest/**", "!**/internal/engine/teardown/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/cloud, desc: &cloud only peerpod-gc talks to a cloud}
            - {pkg: cloud.google.com, desc: *cloud}
            - {pkg: github.com/Azure, desc: *cloud}
            - {pkg: github.com/IBM, desc: *cloud}
            - {pkg: github.com/alibabacloud-go, desc: *cloud}
            - {pkg: github.com/aliyun, desc: *cloud}
            - {pkg: github.com/aws, desc: *cloud}
            - {pkg: github.com/digitalocean, desc: *cloud}
            - {pkg: google.golang.org/api, desc: *cloud}
        teardown-links-into-one-plugin:
          files: [$all, "!**/internal/cli/peerpodgc/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/engine/teardown, desc: *cloud}
        the-product-has-no-dev-code:
          files: [$all, "!**/internal/dev/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/dev, desc: "it serves tests, benchmarks, docs and releases"}
