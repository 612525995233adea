# Both hosts are the demo's own server, in a network that has nothing else.
version: 1
network:
  hosts:
    "docs.example.test": "127.0.0.1:8080"
    "metrics.example.test": "127.0.0.1:8080"
  deny:
    - {match: "metrics.example.test", why: this project sends no telemetry}
