# No colour. This theme replaces any other on a terminal without colour support.
version: 1
borders: light
roles:
  text: default
  faint: dim
  strong: bold
  border: dim
  focus: bold
  selected: reverse
  header: reverse
  key: bold
  allowed: default
  denied: bold
  waiting: bold
  prompt: bold reverse
  warning: bold
  added: bold
  removed: default
  added_word: bold underline
  removed_word: underline
  hunk: underline
  match: reverse
  escape: reverse
  syntax_keyword: default
  syntax_string: default
  syntax_comment: default
  syntax_constant: default
  syntax_name: default
