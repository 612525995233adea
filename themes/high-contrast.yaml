# White on black, with no dim text and no distinction that relies on red versus green.
version: 1
borders: light
roles:
  text: bright-white on black
  faint: white
  strong: bold
  border: bright-white
  focus: bold bright-yellow
  selected: reverse
  header: black on bright-white
  key: bold bright-yellow
  allowed: bright-cyan
  denied: bold bright-magenta
  waiting: bold bright-yellow
  prompt: black on bright-yellow
  warning: bold bright-yellow
  added: bright-cyan
  removed: bright-magenta
  added_word: black on bright-cyan
  removed_word: black on bright-magenta
  hunk: bold underline
  match: black on bright-yellow
  escape: reverse
  syntax_keyword: bright-yellow
  syntax_string: bright-green
  syntax_comment: white
  syntax_constant: bright-green
  syntax_name: default
