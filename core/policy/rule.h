/* One pattern of one list in a profile. */
#ifndef CORE_POLICY_RULE_H
#define CORE_POLICY_RULE_H

#include "core/event/action.h"
#include "core/policy/glob.h"
#include "core/policy/host.h"
#include "core/policy/request_pattern.h"

struct rule {
	enum action_type type;
	enum verdict verdict;
	char *pattern, *origin;
	char *why; /* Or NULL. */
	union {
		struct strlist words;
		struct {
			struct path_pattern path;
			bool in_home;
		};
		struct {
			struct endpoint *endpoint;
			struct request_pattern request;
		};
	};
};

/* The names of the sections of a profile, by action type. The list ends with NULL. */
extern const char *const section_names[];

/* On failure there is nothing to free. */
int rule_init(struct rule *, enum action_type, enum verdict, const char *pattern, const char *why,
	      const char *origin, struct error *);
void rule_free(struct rule *);

/* The action must belong to the rule's section. For a write, use rule_matches_path(). */
bool rule_matches(const struct rule *, const struct action *);
bool rule_matches_command(const struct rule *, const struct action *);
bool rule_matches_host(const struct rule *, const char *host, int port);
/* A rule with a method or a path matches requests alone, and any other, connections alone. */
bool rule_matches_network(const struct rule *, const struct action *);
/* path is relative inside the workspace, else absolute. Parents are the caller's job. */
bool rule_matches_path(const struct rule *, const char *path, bool is_dir, const char *home);
/* Adds the patterns that match this action and no other: two for a write with two ends. */
void rule_exact_patterns(struct strlist *out, const struct action *, const char *home);
/* The second path that a write changes, or NULL. */
const char *rule_other_path(const struct action *);

#endif
