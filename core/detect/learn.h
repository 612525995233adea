/* Turns what a session needed into a short profile that allows it on top of `strict`. */
#ifndef CORE_DETECT_LEARN_H
#define CORE_DETECT_LEARN_H

#include "core/event/timeline.h"
#include "core/policy/policy.h"
#include "core/secrets/redact.h"

/* Appends YAML, with the jail's text escaped, that allows what the policy would not have. */
int learn_profile(struct buffer *out, int session_dir, const struct timeline *,
		  const struct policy *, struct redactor *, struct error *);

#endif
