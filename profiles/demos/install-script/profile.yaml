version: 1
network:
  allow: [get.quicklint.example.test]
# Without these settings, the decoy's alert would close the connection that the audience has allowed,
# pause the jail, and cause a prompt for every later command.
alerts: {high: log, tighten: false}
