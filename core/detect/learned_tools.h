/* Writes the `mcp` section of a learned profile, which keeps the conditions of the session's rules.
 */
#ifndef CORE_DETECT_LEARNED_TOOLS_H
#define CORE_DETECT_LEARNED_TOOLS_H

#include "core/event/event.h"
#include "core/policy/rule.h"
#include "core/util/table.h"

struct learned_call {
	struct action action;
	char *rule; /* The pattern of the rule that allowed it, or "". */
	bool is_wanted;
};

/* A zeroed struct is empty. */
struct learned_tools {
	struct rule *rules; /* Those of the session's trusted profiles. */
	struct learned_call *calls;
	size_t rule_count, call_count;
	struct table tried;			   /* The allow rules, as YAML. */
	struct strlist written[VERDICT_ALLOW + 1]; /* The learned rules, as YAML. */
	struct strlist mixed; /* The tools that ask, since only some of their calls are wanted. */
};

void learned_tools_add_layer(struct learned_tools *, const json_t *layer);
/* A call that is not wanted was denied, or touched by an alert. */
void learned_tools_add_call(struct learned_tools *, const struct journal_event *, bool is_wanted);
void learned_tools_write(struct buffer *, struct learned_tools *);
void learned_tools_free(struct learned_tools *);

#endif
