version: 1
description: The registries' logins in ~/.netrc, and the offer of gh's token

commands:
  hints: {"gh *": "gh's own login stays outside the jail; to use it, run fumehood with -p gh"}

mounts:
  mention: [~/.pypirc, ~/.pgpass, ~/.pg_service.conf, ~/.my.cnf, ~/.aws/config, ~/.aws/credentials, ~/.azure,
            ~/.config/gcloud, ~/.docker/config.json, ~/.kube/config, ~/.terraformrc,
            ~/.terraform.d/credentials.tfrc.json,
            ~/.vault-token, ~/.gem/credentials, ~/.config/composer/auth.json, ~/.nuget/NuGet/NuGet.Config]

registries:
  clients:
    - {name: netrc, files: [~/.netrc], tokens: ["{host}.password"]}
