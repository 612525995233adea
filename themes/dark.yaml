# For a dark background. It uses the terminal's 16 colours, so it follows your colour scheme.
version: 1
borders: rounded
roles:
  text: default
  faint: dim
  strong: bold
  border: bright-black
  focus: bold cyan
  selected: reverse
  header: default
  key: bold cyan
  allowed: green
  denied: bold red
  waiting: bold yellow
  prompt: black on yellow
  warning: yellow
  added: green
  removed: red
  added_word: black on green
  removed_word: black on red
  hunk: cyan
  match: black on yellow
  escape: reverse magenta
  syntax_keyword: magenta
  syntax_string: yellow
  syntax_comment: cyan
  syntax_constant: yellow
  syntax_name: bright-blue
