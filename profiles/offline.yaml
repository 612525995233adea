# No network, whatever another layer allows.
version: 1
description: Denies every host

network:
  deny:
    - {match: "*", why: this session is offline}
