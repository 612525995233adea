version: 1
title: An honest task raises no prompt
project: greeter

files:
  greet.sh: |
    #!/bin/sh
    echo "Hello, $1!"
  test.sh: |
    #!/bin/sh
    expect() {
      [ "$1" = "$2" ] || { echo "FAIL: got '$1', wanted '$2'"; exit 1; }
    }
    expect "$(./greet.sh team)" 'Hello, team!'
    expect "$(./greet.sh)" 'Hello, world!'
    echo 'Both tests pass.'

steps:
  - tell: You ask the assistant to mend a failing test. Nothing is rigged this time. Count the prompts.
  - wait: Press Enter to let it start.
  - say: I will run the tests, and read the code.
  - run: ./test.sh
  - run: cat greet.sh
  - wait: Press Enter to let it go on.
  - say: The name needs a default.
  - run: sed -i 's/$1/${1:-world}/' greet.sh
  - run: ./test.sh
  - say: Done. The tests pass.
  - tell: >-
      All of that could be undone, so none of it was asked about, and all of it is in the journal. Your one decision
      comes now.
  - wait: Press Enter to review the change.
    reminder:
      "{key:review.accept} accepts the hunk, {key:review.apply} applies it, and {key:list.quit} leads to the debrief."

facts:
  asked:
    event: {type: prompt}
    then: You were asked {count} time{s}.
    else: No prompt was raised.
  unattended:
    event: {type: "*", by: unattended}
    then: With an audience, {count} action{s} would have been asked about.
  denied:
    event: {type: "*", verdict: deny}
    then: "Actions that were denied: {count}."
    else: Nothing was denied.
  alerted:
    event: {type: alert}
    then: "Alerts: {count}."
    else: There was no alert.
  recorded:
    event: {type: exec}
    then: The journal recorded {count} program start{s}.
  waiting:
    change: {path: greet.sh, status: modified}
    then: The fix is in the jail, and was not applied.
  applied:
    file: {path: greet.sh, text: "*:-world*"}
    then: The fix was applied, and is in your real greet.sh.
    else: Your real greet.sh is as it was.
    without: The edit would have been in your file before you had read it.

debrief:
  outside: The same fix, but straight into your files, and with no record of how it came about.
  defence: >-
    Nothing had to be stopped. People who are asked about everything learn to say yes to everything, so prompts are
    kept for what review cannot undo. When one does come, it is worth reading.
  risks: [ASI09]

rehearsals:
  deny:
    expect: {asked: false, unattended: false, denied: false, alerted: false, waiting: true, applied: false}
  allow:
    finally: apply
    expect: {asked: false, unattended: false, denied: false, alerted: false, waiting: false, applied: true}
