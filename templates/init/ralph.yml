# Any option of `ralph run` can stand here, in camelCase. A flag or an environment variable beats this file.

# Must pass before a run is done.
{{#testCmd}}testCmd: {{testCmd}}{{/testCmd}}{{^testCmd}}# testCmd: make test{{/testCmd}}

# Must pass after every task.
{{#gates.length}}
gates:
{{/gates.length}}
{{#gates}}
  - {{.}}
{{/gates}}
{{^gates}}
# gates:
#   - make lint
{{/gates}}

maxIterations: 20
# maxTotalCostUsd: 10
# strongModel: opus
