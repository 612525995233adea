/* Masks an assistant's own transcript in such a way that the assistant can still resume from it. */
#ifndef CORE_SECRETS_REDACT_TRANSCRIPT_H
#define CORE_SECRETS_REDACT_TRANSCRIPT_H

#include "core/secrets/redact.h"

/*
 * The content is JSON, lines of JSON, or other text. `key` is the name of the file or the column
 * that has it, or "". Returns whether it changed.
 */
bool redact_transcript(struct redactor *, struct buffer *content, const char *key);

#endif
