# The tour's rules, on top of the default profile. The default profile asks about the documentation
# host and the push. This profile denies the other host without a prompt.
version: 1
description: The tour's project sends no telemetry

network:
  deny:
    - {match: "metrics.example.test", why: this project sends no telemetry}
