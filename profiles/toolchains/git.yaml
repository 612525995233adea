version: 1
description: The git settings that the jail gets

git:
  carry: ["user.name", "user.email", "user.useconfigonly", "author.*", "committer.*", "alias.*", "init.defaultbranch",
          "core.autocrlf", "core.eol", "core.safecrlf", "core.whitespace", "core.quotepath", "core.commentchar",
          "pull.*", "push.default", "push.autosetupremote", "push.followtags", "rebase.*", "rerere.*", "fetch.prune",
          "merge.conflictstyle", "merge.ff", "diff.algorithm", "diff.renames", "commit.cleanup", "format.signoff",
          "trailer.*", "submodule.recurse", "branch.autosetup*", "protocol.*", "url.*.insteadof",
          "url.*.pushinsteadof", "filter.lfs.*", "lfs.url", "lfs.fetch*", "lfs.*locksverify"]
  files: [core.hookspath, core.attributesfile, commit.template, init.templatedir, blame.ignorerevsfile, mailmap.file,
          diff.orderfile]
  mention:
    "credential.*helper": &login to log in over HTTPS, put a token in ~/.netrc and list the server under registries.urls
      in a profile
    "http.*extraheader": *login
    "http.*sslcert": a client certificate cannot be used in the jail, so fetch on the host
    "filter.*": &program add it to git.carry in a profile, if its program needs no secret
    "merge.*.driver": *program
    "hook.*": *program
    # These come in by other means.
    "include*": ""
    "gpg.*": ""
    "*.gpgsign": ""
    "tag.forcesignannotated": ""
    "user.signingkey": ""
    "core.excludesfile": ""
    "core.sshcommand": ""
    "http.*sslca*": ""

mounts:
  copy: [~/.config/git/attributes]

env:
  pass: [GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_COMMITTER_NAME, GIT_COMMITTER_EMAIL, GIT_LFS_SKIP_SMUDGE]
  expected: [GIT_CONFIG_COUNT, GIT_SSH, GIT_SSH_COMMAND, GIT_ASKPASS, GIT_TEMPLATE_DIR]
