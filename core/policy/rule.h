/* One rule of a profile: a pattern and its verdict. */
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
/* A rule with a method or a path matches only HTTP requests. Any other matches only connections. */
bool rule_matches_network(const struct rule *, const struct action *);
/*
 * `path` is relative inside the workspace, and absolute elsewhere. The caller has to try its
 * parents.
 */
bool rule_matches_path(const struct rule *, const char *path, bool is_dir, const char *home);
/* Adds the patterns that match exactly this action. A rename or a hard link has two. */
void rule_exact_patterns(struct strlist *out, const struct action *, const char *home);
/* The second path that a write changes, or NULL. */
const char *rule_other_path(const struct action *);

#endif
