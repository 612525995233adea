# The lowest layer of every run. It asks about what an overlay cannot undo, and leaves the rest to
# review. It has no allow rules, so a higher layer's `default:` does what it says.
version: 1

commands:
  default: allow
  ask:
    - {match: "git push *", why: it changes a remote repository}
    - {match: "git send-email *", why: it sends mail}
    - {match: "gh pr merge *", why: it changes a remote repository}
    - {match: "gh release create *", why: it publishes a release}
    - {match: "gh repo delete *", why: it deletes a remote repository}
    - {match: "npm publish *", why: &publishes it publishes a package}
    - {match: "npm unpublish *", why: it withdraws a package}
    - {match: "pnpm publish *", why: *publishes}
    - {match: "yarn publish *", why: *publishes}
    - {match: "yarn npm publish *", why: *publishes}
    - {match: "cargo publish *", why: *publishes}
    - {match: "twine upload *", why: *publishes}
    - {match: "uv publish *", why: *publishes}
    - {match: "poetry publish *", why: *publishes}
    - {match: "gem push *", why: *publishes}
    - {match: "mvn deploy *", why: *publishes}
    - {match: "docker push *", why: it publishes an image}
    - {match: "terraform apply *", why: &deploys it changes running infrastructure}
    - {match: "terraform destroy *", why: *deploys}
    - {match: "kubectl apply *", why: *deploys}
    - {match: "kubectl delete *", why: *deploys}
    - {match: "sudo *", why: &root "it tries to become root, which cannot work in the jail"}
    - {match: "su *", why: *root}
    - {match: "doas *", why: *root}

files:
  default: allow
  ask:
    - {match: ".github/workflows/", why: &ci CI runs it with the project's secrets}
    - {match: "/.gitlab-ci.yml", why: *ci}
    - {match: "/.git/hooks/*", why: git runs it by itself}
    - "!*.sample"
    - {match: "/.fumehood.yaml", why: it is this repository's policy}
    - {match: "~/.ssh/authorized_keys", why: it grants logins}

network:
  default: ask

env:
  pass: [PATH, LANG, LANGUAGE, "LC_*", TZ, NO_COLOR]
