# Lets gh use your GitHub login. The jail gets a placeholder, and any request that can change something asks.
version: 1
description: Gives gh your GitHub token, and asks before it changes anything

credentials:
  - {env: GH_TOKEN, command: gh auth token, hosts: [api.github.com]}

commands:
  hints: {"gh *": ""}

network:
  allow: ["GET,HEAD api.github.com/*"]
  ask:
    - {match: "POST,PUT,PATCH,DELETE api.github.com/*", why: it can change things on GitHub in your name}
