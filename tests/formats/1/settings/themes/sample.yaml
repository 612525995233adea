# Every key of format 1.
version: 1
extends: dark
borders: double
spacing: roomy
roles:
  prompt: "bold #ffffff on 53"
  added: italic bright-green
