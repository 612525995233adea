version: 1
network:
  allow: [get.quicklint.example.test]
# Otherwise the decoy's alert would cut the connection that the audience has allowed, pause the jail,
# and turn each further command into a prompt.
alerts: {high: log, tighten: false}
