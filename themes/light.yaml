# For a light background, on which yellow and cyan text cannot be read.
version: 1
extends: dark
roles:
  focus: bold blue
  key: bold blue
  allowed: "28"
  denied: bold 160
  waiting: bold 130
  prompt: black on 221
  warning: "130"
  added: "22"
  removed: "124"
  added_word: black on 157
  removed_word: black on 217
  hunk: blue
  match: black on 221
