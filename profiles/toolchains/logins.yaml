version: 1
description: The registries' logins in ~/.netrc, and the offer of gh's token

commands:
  hints: {"gh *": "gh's own login stays outside the jail; to use it, run fumehood with -p gh"}

registries:
  clients:
    - {name: netrc, files: [~/.netrc], tokens: ["{host}.password"]}
