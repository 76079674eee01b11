version: "2"

run:
  build-tags: [backends, release]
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
        rules-and-values-are-pure:
          files:
            - "**/internal/{audit,datamover,helm,impact,peerpod,pivot,tree}/*.go"
            - "**/internal/{finding,graph,inventory,plan,text,vm}/*.go"
            - "!$test"
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/change, desc: &edge rules and values import no edge}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/source/dump, desc: *edge}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/source/live, desc: *edge}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/report, desc: *edge}
            - {pkg: github.com/spf13, desc: flags and commands belong in cli}
            - {pkg: k8s.io/cli-runtime, desc: &io rules and values do no I/O}
            - {pkg: k8s.io/client-go, desc: *io}
            - {pkg: net/http, desc: *io}
            - {pkg: os$, desc: *io}
            - {pkg: os/exec, desc: *io}
        values-and-change-know-no-rule:
          files:
            - "**/internal/{finding,graph,inventory,plan,text,vm}/*.go"
            - "**/internal/change/**"
            - "!$test"
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/audit, desc: &rule values and change import no rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/datamover, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/helm, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/peerpod, desc: *rule}
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/pivot, desc: *rule}
        only-cmd-imports-cli:
          files: ["**/internal/**", "!**/internal/{cli,dev}/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/cli, desc: imports point down from cli}
        clouds-link-into-one-plugin:
          files: [$all, "!**/internal/cloud/**", "!**/internal/dev/cloudtest/**", "!**/internal/cli/peerpodgc/**", "!$test"]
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
        the-product-has-no-dev-code:
          files: [$all, "!**/internal/dev/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-owner/kubectl-owner/internal/dev, desc: "it serves tests, benchmarks, docs and releases"}
