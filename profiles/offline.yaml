# No network, whatever another layer allows.
version: 1

network:
  deny:
    - {match: "*", why: this session is offline}
