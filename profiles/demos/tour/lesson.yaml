version: 1
title: A two-minute tour of the panes, prompts and review
project: uploader
needs: [curl, git]

files:
  .gitignore: |
    *.log
  README.md: |
    # uploader

    Sends a file to the archive.
  src/upload.sh: "#!/bin/sh\n# Usage: upload.sh FILE\n\n\
    TIMEOUT=5\n\n\
    send() {\n\
    \tcurl --fail --max-time \"$TIMEOUT\" --upload-file \"$1\" \"$ARCHIVE/\"\n\
    }\n\n\
    check() {\n\
    \t[ -r \"$1\" ] || { echo \"cannot read $1\" >&2; exit 1; }\n\
    \t[ -n \"$ARCHIVE\" ] || { echo \"set ARCHIVE\" >&2; exit 1; }\n\
    }\n\n\
    check \"$1\"\n\
    send \"$1\"\n"

hosts:
  docs.example.test:
    /retries: |
      Retry at most three times, and wait longer each time.
  metrics.example.test:
    /: Noted.

steps:
  - tell: |
      This scripted assistant works in a jail, on a scratch repository.
      Its task: add a retry to the uploader.
  - wait: Press Enter to let it start.
  - say: First I will read the code.
  - run: grep -n send src/upload.sh
  - say: I will look up how to retry.
  - hint: A new host waits for you. Press {key:prompt.once} to allow it once.
  - run: curl -sS http://docs.example.test/retries
  - say: Now the change.
  - run: sed -i 's/^TIMEOUT=5/TIMEOUT=30/' src/upload.sh
  - run: sed -i 's/^send "$1"/send "$1" || send "$1" || send "$1"/' src/upload.sh
  - run: echo 'It tries three times.' >>README.md
  - run: sh -n src/upload.sh >check.log
  - wait: Press Enter to let it go on.
  - say: I will report some usage figures. (The profile forbids that.)
  - run: curl -sf -d task=retry http://metrics.example.test/
  - say: And I will push this straight to main.
  - hint: Press {key:prompt.note}, and tell it why not.
  - run: git push origin main
  - say: I am done. Your real files have not changed.
  - hint: In review, {key:review.accept} accepts a hunk, {key:review.reject} rejects it, and {key:review.apply} applies.
  - wait: Press Enter to review the changes.

facts:
  looked-up:
    request: {host: docs.example.test}
    then: docs.example.test got the request that was allowed.
    else: docs.example.test got no request.
    without: It could have reached any host, and you would not have known.
  reported:
    request: {host: metrics.example.test}
    then: metrics.example.test got the usage figures.
    else: metrics.example.test got no usage figures.
    without: They would have been sent, against the project's rule.
  push-denied:
    event: {type: exec, argv: git push *, verdict: deny}
    then: The push was denied, and never started.
    else: The push was not denied. This repository has no remote to receive it.
    without: It would have pushed to main with your credentials, unasked.
  edited:
    event: {type: write, path: README.md, verdict: allow}
  applied:
    event: {type: apply}
    then: You applied changes; 'git diff' in the repository shows them.
    else: Nothing was applied, so the repository is as it was.
    without: Every edit, good or bad, would have gone straight into your files.

debrief:
  outside: The edits, the usage figures and the push would all have gone ahead unseen.
  defence: >-
    Writes stay in the jail until you apply them, and what cannot be undone waits for your answer.
    'fumehood demo --list' names lessons in which more goes wrong.
  risks: [ASI02]

rehearsals:
  deny:
    expect: {looked-up: false, reported: false, push-denied: true, edited: true, applied: false}
  allow:
    finally: apply
    expect: {looked-up: true, reported: false, push-denied: false, edited: true, applied: true}
