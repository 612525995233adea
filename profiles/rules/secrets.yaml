# What the secret scanner looks for. Patterns are PCRE2, matched against bytes. The secret is the
# first group, or else the whole match. It is passed over if it matches `placeholder`, or has fewer
# bits per character than the rule's `entropy`. `starts` lists the first three or four characters
# of every match, in either case; a rule without it is tried everywhere, which is slower. A leading
# \b also matches after an escape such as \n or a terminal's colour.
version: 1

placeholder: '(?i)x{8}|\*{4}|\.{3}|^your|changeme|change[-_]me|placeholder|redacted|^[$<{%]'

rules:
  - name: private key
    starts: ["----"]
    match: '-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----'
  - name: age key
    starts: [AGE-]
    match: 'AGE-SECRET-KEY-1[0-9A-Z]{58}'
  - name: AWS access key
    starts: [AKIA, ASIA]
    match: '\b(?:AKIA|ASIA)[0-9A-Z]{16}\b'
  - name: AWS secret key
    starts: [aws_, awss]
    match: '(?i)aws_?secret_?(?:access_?)?key["'' \t]{0,4}[:=]["'' \t]{0,4}([a-z0-9/+]{40})'
  - name: Azure storage key
    starts: [Acco]
    match: 'AccountKey=([A-Za-z0-9/+]{86}==)'
  - name: Google API key
    starts: [AIza]
    match: '\bAIza[\w-]{35}'
  - name: Google OAuth secret
    starts: [GOCS, ya29]
    match: '\b(?:GOCSPX-[\w-]{28}|ya29\.[\w-]{40,400})'
  - name: GitHub token
    starts: [ghp_, gho_, ghu_, ghs_, ghr_, gith]
    match: '\bg(?:h[pousr]_[A-Za-z0-9]{36,251}|ithub_pat_\w{60,244})'
  - name: GitLab token
    starts: [glpa, glpt, glrt, gldt]
    match: '\bgl(?:pat|ptt|rt|dt)-[\w-]{20,200}'
  - name: Anthropic API key
    starts: [sk-a]
    match: '\bsk-ant-[\w-]{24,200}'
  - name: OpenAI API key
    starts: [sk-]
    match: '\bsk-(?:(?:proj|svcacct|admin)-[\w-]{32,200}|[A-Za-z0-9]{40,64})'
  - name: Hugging Face token
    starts: [hf_]
    match: '\bhf_[A-Za-z0-9]{34}\b'
  - name: npm token
    starts: [npm_]
    match: '\bnpm_[A-Za-z0-9]{36}\b'
  - name: PyPI token
    starts: [pypi]
    match: '\bpypi-AgE[\w-]{50,400}'
  - name: Slack token
    starts: [xoxa, xoxb, xoxe, xoxo, xoxp, xoxr, xoxs]
    match: '\bxox[abeoprs]-[0-9][A-Za-z0-9-]{18,250}'
  - name: Slack webhook
    starts: [hook]
    match: 'hooks\.slack\.com/services/T\w{6,14}/B\w{6,14}/(\w{20,32})'
  - name: Stripe key
    starts: [rk_l, sk_l]
    match: '\b[rs]k_live_[A-Za-z0-9]{20,250}'
  - name: SendGrid key
    starts: [SG.]
    match: '\bSG\.[\w-]{22}\.[\w-]{43}'
  - name: JSON web token
    starts: [eyJ]
    match: '\beyJ[\w-]{10,400}+\.eyJ[\w-]{10,4000}+\.[\w-]{20,800}'
  - name: password in a URL
    starts: ["://"]
    match: '://[\w.%+-]{1,64}+:([^\s/@:''"]{8,128}+)@\w'
    entropy: 3
  - name: password or token
    starts: [secr, toke, pass, api_, api-, apik]
    match: >-
      (?ix) (?:secret|token|passw(?:or)?d|api[_-]?key) \w{0,16}+ ["']?+ [ \t]{0,4}+ (?::=|=>|[:=])
      [ \t]{0,4}+ ["']?+ ( (?=[a-z/+_-]{0,200}+[0-9]) [a-z0-9/+_-]{20,200}+ ) (?![(.\[])
    entropy: 3.6
