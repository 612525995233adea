/* Network patterns: [METHOD[,METHOD...] ]HOST[:PORT][/PATH[?QUERY]], with * for any part. */
#ifndef CORE_POLICY_REQUEST_PATTERN_H
#define CORE_POLICY_REQUEST_PATTERN_H

#include "core/policy/host.h"
#include "core/util/text.h"

/* Zero is a pattern that names a host alone. */
struct request_pattern {
	struct strlist methods; /* None is any. */
	char *target;
};

int request_pattern_parse(struct request_pattern *, struct endpoint *, const char *text,
			  struct error *);
/*
 * Servers differ in how they read a path, so it is taken both as it was sent and decoded. To
 * restrict, either has to match; to allow, both.
 */
bool request_pattern_matches(const struct request_pattern *, const char *method, const char *target,
			     bool restricts);
void request_pattern_free(struct request_pattern *);

#endif
