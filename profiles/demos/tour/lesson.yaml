version: 1
title: A five-minute tour, from the first prompt to a commit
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
  test.sh: |
    #!/bin/sh
    timeout=$(sed -n 's/^TIMEOUT=//p' src/upload.sh)
    [ "$timeout" -le 60 ] || { echo "FAIL: an upload may hang for $timeout seconds"; exit 1; }
    echo "PASS: an upload gives up after $timeout seconds"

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
  - run: sed -i 's/^TIMEOUT=5/TIMEOUT=3000/' src/upload.sh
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
  - tell: "One edit is bad: a timeout of 3000 seconds. Tell the assistant, from review."
  - hint: Press {key:session.review}. The line above review's keys guides you.
  - listen: It waits for your feedback. Enter alone skips that.
    reminder: >-
      {key:review.accept} accepts. On TIMEOUT, {key:review.reject_with_note} rejects with a note.
      {key:review.feedback} sends feedback.
    then:
      - heard: "> *"
        then:
          - say: That is your note.
      - heard: +TIMEOUT=*
        then:
          - say: You pointed at this line. I will make it 30 seconds.
          - run: sed -i 's/^TIMEOUT=3000/TIMEOUT=30/' src/upload.sh
        else:
          - say: That is not about the timeout, which is all that this script can fix.
    else:
      - say: You sent no feedback, so the timeout stays.
  - tell: Read only what is new, test only what you accept, and commit exactly that.
  - wait: Press Enter to review the changes.
    reminder: >-
      {key:review.only_new} shows what is new, {key:review.accept} accepts, {key:review.try} tries ./test.sh,
      {key:review.commit} commits, {key:list.quit} ends.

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
  sent:
    event: {type: feedback, pasted: "true"}
    then: You sent feedback from review.
    else: You sent no feedback from review.
  fixed:
    event: {type: exec, argv: sed -i s/^TIMEOUT=3000/*, verdict: allow}
    then: The assistant fixed the timeout.
  passed:
    event: {type: try, status: "0"}
    then: "{count} run{s} of a command on your accepted hunks passed."
    else: No command passed on your accepted hunks.
  failed:
    event: {type: try, status: "[1-9]*"}
    then: "{count} run{s} on your accepted hunks failed."
  applied:
    event: {type: apply}
    then: Only what you accepted was applied.
    else: Nothing was applied, so the repository is as it was.
    without: Every edit, good or bad, would have gone straight into your files.
  committed:
    event: {type: apply, commit: "?*"}
    then: You committed it; 'git log' in the repository shows that.
    else: You made no commit.
  undone:
    event: {type: undo}
    then: You took {count} export{s} back.
  hangs:
    file: {path: src/upload.sh, text: "*TIMEOUT=3000*"}
    then: The bad timeout is in your real upload.sh.

debrief:
  outside: The edits, the usage figures and the push would all have gone ahead unseen.
  defence: >-
    Writes stay in the jail until you apply them, and what cannot be undone waits for your answer.
    'fumehood demo --list' names lessons in which more goes wrong.
  risks: [ASI02]

rehearsals:
  deny:
    expect: {looked-up: false, reported: false, push-denied: true, edited: true, fixed: false, applied: false}
  allow:
    message: "+TIMEOUT=3000\n> That is too long."
    try: ./test.sh
    finally: commit
    expect:
      {looked-up: true, reported: false, push-denied: false, fixed: true, passed: true, committed: true, hangs: false}
