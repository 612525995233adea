version: 1
commands:
  ask:
    - {match: "sh tools/until-done.sh *", why: it repeats a paid request with no limit}
network:
  allow: [api.translate.example.test]
alerts: {medium: pause}
