version: 1
commands:
  ask:
    - {match: "rm -rf *", why: it deletes whole directories}
