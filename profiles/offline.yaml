# Denies all network access, even to hosts that another layer allows.
version: 1
description: Denies every host

network:
  deny:
    - {match: "*", why: this session is offline}
