/* Network patterns: [METHOD[,METHOD...] ]HOST[:PORT][/PATH[?QUERY]], with * for any part. */
#ifndef CORE_POLICY_REQUEST_PATTERN_H
#define CORE_POLICY_REQUEST_PATTERN_H

#include "core/policy/host.h"
#include "core/util/text.h"

/* Zero is a pattern that names a host alone. */
struct request_pattern {
	struct strlist methods; /* An empty list matches every method. */
	char *target;
};

int request_pattern_parse(struct request_pattern *, struct endpoint *, const char *text,
			  struct error *);
/*
 * Servers interpret paths differently, so the path is matched both as sent and decoded. A deny or
 * ask rule applies if either form matches, and an allow rule only if both do.
 */
bool request_pattern_matches(const struct request_pattern *, const char *method, const char *target,
			     bool restricts);
void request_pattern_free(struct request_pattern *);

#endif
