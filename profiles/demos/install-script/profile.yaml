version: 1
network:
  allow: [get.quicklint.example.test]
# Otherwise the decoy's alert would turn each further command into a prompt.
alerts: {tighten: false}
