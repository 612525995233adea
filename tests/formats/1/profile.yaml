# Every key of format 1.
version: 1
extends: [offline]
commands:
  default: allow
  allow: ["git status"]
  ask: ["make deploy *"]
  deny:
    - {match: "id *", why: it is a sample}
files:
  default: allow
  ask: [".github/workflows/"]
  deny: ["migrations/applied/", "~/.bashrc"]
network:
  default: ask
  allow: ["*.example.org", "db.example.org:5432", "GET,HEAD docs.example.net/v2/*"]
  deny: ["telemetry.example.org"]
  inspect: ["api.example.org"]
  forward: [11434]
  publish: []
  hosts: {"api.example.test:443": "127.0.0.1:8443"}
credentials:
  - {env: EXAMPLE_TOKEN, hosts: ["api.example.org"]}
  - {env: FROM_FILE, file: ~/token, refresh: 10m, hosts: ["api.example.org"]}
  - {env: FROM_COMMAND, command: echo made-up-value, hosts: ["*.example.org"]}
env: {pass: [EDITOR], set: {CI: "1"}}
mounts:
  read: [/usr/share]
