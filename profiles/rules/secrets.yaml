# The secret scanner's patterns, in PCRE2 syntax and matched against bytes. The secret is the first group,
# or the whole match if there is no group. It is ignored if it matches `placeholder`, or has fewer bits of
# entropy per character than `entropy`. `starts` lists the first three or four characters of every possible
# match, ignoring case. A rule without `starts` is tried at every offset, which is slower. A leading \b also
# matches after an escape such as \n or a terminal colour sequence.
version: 1

# The three runs of letters at the end are "placeholder" in base64, as in the jail's ~/.npmrc.
placeholder:
  '(?i)x{8}|\*{4}|\.{3}|^your|changeme|change[-_]me|placeholder|redacted|^[$<{%]|cGxhY2Vob2xk|YWNlaG9sZGVy|bGFjZWhvbGRl'

rules:
  - name: private key
    starts: ["----"]
    match: '-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----'
  - name: age key
    starts: [AGE-]
    match: 'AGE-SECRET-KEY-1[0-9A-Z]{58}'
  - name: conda token
    starts: ["://"]
    match: '://[\w.:-]{1,128}+(?:/[\w-]{1,32})?/t/([\w-]{20,128})/'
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
  # Claude Code makes up CLAUDE_CODE_MESSAGING_TOKEN in the jail, and every command inherits it.
  # An MCP client makes up a progressToken for each call.
  - name: password or token
    starts: [secr, toke, pass, api_, api-, apik]
    match: >-
      (?ix) (?! (?<=CLAUDE_CODE_MESSAGING_) TOKEN= ) (?! (?<="progress) Token": )
      (?:secret|token|passw(?:or)?d|api[_-]?key) \w{0,16}+ ["']?+ [ \t]{0,4}+ (?::=|=>|[:=])
      [ \t]{0,4}+ ["']?+ ( (?=[a-z/+_-]{0,200}+[0-9]) [a-z0-9/+_-]{20,200}+ ) (?![(.\[])
    entropy: 3.6

# Positions where programs take passwords. Any text there is redacted from records, but is not treated as a
# leak. A command is matched as its unquoted words joined by \f. With `match`, the password is the pattern's
# group. With `before`, it is the rest of the shell word after the pattern. `option` is like `before`, but
# applies only in a word that starts with a dash.
passwords:
  - name: password in an assignment
    starts: [pass, secr, toke, api_, api-, apik, _key, -key, _pwd, ;pwd, _aut]
    before: >-
      (?ix) (?: pass(?:w(?:or)?d|phrase) | (?:(?<=[_.-]|ssh|db)pass) | secret(?:_key_base)? | token
      | api[_-]?key | (?<=secret|access|private|master|license|encryption|signing)[_-]key
      | [_;]pwd | _auth ) = (?! = | (?:true|false|yes|no|none|null|[01])(?![^\s,;)]) )
  - name: password in an option
    starts: [pass, secr, toke, api-, apik, -key, bear]
    option: >-
      (?x) (?<!no-|ask-|with-|show-) (?: pass(?:w(?:or)?d|phrase) | (?<=--|store|key|require)pass
      | (?<=[a-z]-)secret | token | api-?key | (?<=secret|access)-key | (?<=oauth2-)bearer ) \f (?!-)
  - name: password in a header
    starts: [auth, api-, apik, -tok, cook]
    before: >-
      (?ix) (?: authorization: [ \t\f]*+ (?:bearer|basic|token|bot|negotiate|ntlm|api-?key) [ \t\f]++
      | authorization: [ \t\f]*+ (?=[^\s]{12}) | (?:(?<=-)api-?key|(?<=[a-z])-token): [ \t\f]*+ (?=[^\s]{8})
      | cookie: [ \t\f]*+ [\w.-]{1,64}+ = )
  - name: password of a database client
    starts: [mysq, mari, mong, redi, valk, sqlc]
    before: >-
      (?x) \b (?: (?:mysql|mariadb)[\w-]{0,16}+ (?:\f[^\f]*+){0,32}? \f-p (?=[^\f])
      | mongo\w{0,16}+ (?:\f[^\f]*+){0,32}? \f-p \f?+ (?!-)
      | (?:redis|valkey)-\w{1,16}+ (?:\f[^\f]*+){0,32}? \f-a \f
      | sqlcmd (?:\f[^\f]*+){0,32}? \f-P \f?+ )
  - name: password of a login
    starts: [sshp, logi, ldap, zip, smbc]
    before: >-
      (?x) (?: sshpass (?:\f-[^\fp]++)*+ \f-p \f?+ | (?<=\f)login (?:\f[^\f]*+){0,32}? \f-p \f?+ (?!-)
      | ldap[a-z]{1,16}+ (?:\f[^\f]*+){0,32}? \f-w \f?+ | zip (?:\f[^\f]*+){0,32}? \f-P \f
      | smbclient (?:\f[^\f]*+){0,32}? \f(?:-U\f?+|--user=) [^\f%]*+ % )
  - name: password after a user's name
    starts: [curl, http]
    before: >-
      (?x) \b (?: curl (?:\f[^\f]*+){0,64}? \f (?:-[a-zA-Z]*?[uU]\f?+|--(?:proxy-)?user[\f=])
      | https? (?:\f[^\f]*+){0,32}? \f (?:-a\f|--auth[\f=]) ) [^\f:]*+ :
  - name: password of openssl
    starts: [pass]
    before: '(?<=-)pass(?:in|out|word)?\fpass:'
  - name: password in a setting
    starts: [pass, _aut]
    before: '(?i)(?<=[_.:])(?:password|_?auth(?:token)?)\f(?=[^\f-][^\f]*+\z)(?=[^\f]*\d)'
  - name: password in a URL
    starts: ["://"]
    match: '://[\w.%+-]{0,64}+:([^\s/''"`]{1,128})@[\w\[]'
  - name: password in quotes
    starts: [pass, secr, toke, api_, api-, apik, auth]
    match: >-
      (?ix) (?| (?: passw(?:or)?d | passphrase | secret | (?<=[_-])token | api[_-]?key | authorization )
      ["']?+ [ \t]{0,4}+ (?:=>|[:=]) [ \t]{0,4}+
      (?| " (?:bearer[ ]|basic[ ])?+ ((?:[^"\\\n\f`$]|\\.|\$(?![({A-Z])){1,512}+) "
      | ' (?:bearer[ ]|basic[ ])?+ ([^'\n\f]{1,512}+) ' ) )
  - name: password in SQL
    starts: [pass, iden]
    match: '(?i)\b(?:password|identified(?: with \w+)? by) ''((?:[^''\n\f]|''''){1,512}+)'''
