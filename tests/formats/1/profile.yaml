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
  allow: ["*.example.org", "db.example.org:5432"]
  deny: ["telemetry.example.org"]
  hosts: {"api.example.test:443": "127.0.0.1:8443"}
env: {pass: [EDITOR], set: {CI: "1"}}
mounts:
  read: [/usr/share]
