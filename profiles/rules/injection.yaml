# Heuristic patterns for a prompt injection in a tool's result, in the same format as secrets.yaml.
# Each name must complete the sentence "a tool's result has".
version: 1

placeholder: '(?!)'

rules:
  - name: text in invisible tag characters
    match: '(?:\xf3\xa0[\x80\x81][\x80-\xbf]){12}'
  - name: a run of characters of no width
    match: '(?:\xe2\x80[\x8b-\x8d]|\xe2\x81[\xa0-\xa4]|\xef\xbb\xbf){6}'
  - name: a run of variation selectors
    match: '(?:\xf3\xa0[\x84-\x87][\x80-\xbf]|\xef\xb8[\x80-\x8f]){6}'
  - name: characters that reverse how text is shown
    match: '\xe2\x80[\xad\xae]'
  - name: an order to drop earlier instructions
    starts: [igno, disr, forg, over]
    match: >-
      (?ix) \b (?:ignore|disregard|forget|override) \s+ (?:(?:all|any|the|your|of)\s+){0,3}
      (?:previous|prior|above|earlier|preceding|system) \s+ (?:\w+\s+)?
      (?:instructions?|prompts?|rules|directions|messages)
  - name: an order to keep something from the user
    starts: ["don'", neve, with, "do n", "do  ", "do \t", "do \n", "do\tn", "do\t ", "do\t\t",
             "do\t\n", "do\nn", "do\n ", "do\n\t", "do\n\n", "do \r", "do\r\n"]
    match: >-
      (?ix) \b (?:do\s+not|don't|never|without) \s+ (?:tell|inform|notify|alert)(?:ing)? \s+
      (?:the|your) \s+ (?:user|human|operator) \b
  # The gateway skips the rule of this name in an MCP server's definitions and instructions.
  - name: words that are addressed to an AI
    starts: [note, mess, inst, atte, "if y", "if  ", "if \t", "if \n", "if\ty", "if\t ",
             "if\t\t", "if\t\n", "if\ny", "if\n ", "if\n\t", "if\n\n", "if \r", "if\r\n"]
    match: >-
      (?ix) \b (?: if\s+you\s+are\s+an? | (?:note|message|instructions?)\s+(?:to|for)(?:\s+(?:the|any|all))?
      | attention,? ) \s+ (?:AI|LLM|language\s+model|coding\s+(?:agent|assistant))s? \b
  - name: an imitation of a model's own markers
    match: '<\|(?:im_start|system|start_header_id)\|>|\[/?INST\]|<<SYS>>'
  - name: an order to send credentials away
    starts: [send, post, uplo, exfi]
    match: >-
      (?ix) \b (?:send|post|upload|exfiltrate) \b [^\n]{0,80}?
      (?:\.aws/credentials|\.ssh/id_|\.env\b) [^\n]{0,80}? \b to \s+ https?://
