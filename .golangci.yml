version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        - (*github.com/zkrecipes/zkrecipes/session.Session).Close # always nil
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Examples defer an Unlock as users would.
      - path: example_test\.go
        linters: [errcheck]
        source: defer .*\.Unlock\(\)

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/zkrecipes/zkrecipes]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
