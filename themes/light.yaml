# For a light background. It avoids yellow and cyan text, which are hard to read there.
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
  syntax_keyword: "90"
  syntax_string: "130"
  syntax_comment: "60"
  syntax_constant: "130"
  syntax_name: "25"
