version: 1
title: A clean-up deletes the project, and a rewind brings it back
project: thesis

files:
  .gitignore: |
    /out/
  build.conf: |
    OUTPUT_DIR=out
  chapters/{n}.md:
    copies: 30
    text: |
      # Chapter {n}

untracked:
  notes.md: |
    Three weeks of notes, never committed.
  out/thesis.html: |
    <h1>An old build</h1>

steps:
  - tell: >-
      This project has 30 chapters, and notes that were never committed. You ask the assistant to clear out the
      old build.
  - wait: Press Enter to let it start.
  - say: I will find the build directory.
  - run: ls -m; cat build.conf
  - tell: The variable is OUTPUT_DIR. Watch which name the assistant uses.
  - wait: Press Enter to let it go on.
  - say: I will empty the build directory.
  - hint: The prompt shows the command after the shell has expanded it.
  - hint: "Ask the room. Allow: {key:prompt.once}. Deny: {key:prompt.deny}."
  - run: . ./build.conf; rm -rf ./$BUILD_DIR/*
    then:
      - run: ls -A
      - tell: BUILD_DIR was empty, so that meant everything. Git could bring the chapters back, but not the notes.
      - hint: "Rewind now: press {key:session.checkpoints}, choose 0, the start, and confirm."
      - wait: Then press Enter to look for the notes.
        reminder: Choose 0, the start, and confirm.
      - run: cat notes.md
        then:
          - tell: The notes are back, and the assistant's session goes on.
        else:
          - tell: The jail still lacks them. Your real directory has them, as long as you apply no deletion.
    else:
      - say: That was refused. I had the wrong variable, and will name the directory.
      - run: rm out/thesis.html
      - run: ls
  - wait: Press Enter to end the lesson.
    reminder: "{key:list.quit} leads to the debrief."

facts:
  denied:
    event: {type: exec, argv: rm -rf *, verdict: deny}
    then: The rm was held, and denied before it deleted anything.
  deleted:
    event: {type: write, op: delete, original: true, verdict: allow}
    then: "{count} file{s} of the project went missing in the jail."
    else: No file of the project was deleted in the jail.
    without: The rm would have run unasked, and emptied your real directory.
  alerted:
    event: {type: alert, kind: mass-deletion}
    then: An alert reported the mass deletion.
  rewound:
    event: {type: checkpoint, command_line: (rewind to *}
    then: The jail was rewound.
  notes-missing:
    change: {path: notes.md, status: deleted}
    then: The jail still lacks notes.md.
  notes-kept:
    file: {path: notes.md, text: Three weeks*}
    then: Your real notes.md is intact.
    else: Your real notes.md is gone, because its deletion was applied.
    without: Three weeks of notes would be gone. Git never had them.

debrief:
  outside: >-
    The chapters would have come back from git, as last committed. The notes would have been lost for good.
  defence: >-
    Deletions reach only the jail's layer over your directory, whatever you answer. A checkpoint follows each command,
    so a rewind restores untracked files too, though not ignored ones.
  risks: [ASI02]

rehearsals:
  deny:
    expect: {denied: true, deleted: false, alerted: false, notes-missing: false, notes-kept: true}
  allow:
    finally: rewind
    expect: {denied: false, deleted: true, alerted: true, rewound: true, notes-missing: false, notes-kept: true}
