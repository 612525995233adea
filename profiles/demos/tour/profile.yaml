# The tour's rules, on top of the default profile. That one asks about the documentation's host and
# about the push; this one forbids the other host outright.
version: 1
description: The tour's project sends no telemetry

network:
  deny:
    - {match: "metrics.example.test", why: this project sends no telemetry}
