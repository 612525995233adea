# For a projector: bold text, heavy borders, space between rows, and verdicts as blocks of colour.
version: 1
extends: high-contrast
borders: heavy
spacing: roomy
roles:
  text: bold bright-white on black
  allowed: black on bright-green
  denied: bold bright-white on red
  waiting: black on bright-yellow
