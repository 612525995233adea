/* One rule of a profile: a pattern and its verdict. */
#ifndef CORE_POLICY_RULE_H
#define CORE_POLICY_RULE_H

#include "core/event/action.h"
#include "core/policy/glob.h"
#include "core/policy/host.h"
#include "core/policy/mcp_pattern.h"
#include "core/policy/sign_pattern.h"
#include "core/util/buffer.h"
#include "core/util/text.h"

struct rule {
	enum action_type type;
	enum verdict verdict;
	char *pattern, *origin;
	char *why;		  /* Or NULL. */
	struct strlist words;	  /* For a command. */
	struct path_pattern path; /* For a write. */
	bool in_home;
	bool names_part;	   /* It starts with ../, and so names a path of mounts.write. */
	struct endpoint *endpoint; /* For the network. */
	struct strlist methods;	   /* An empty list matches every method. */
	char *target;		   /* NULL if the pattern names a host alone. */
	struct sign_pattern *sign;
	struct mcp_pattern *mcp;
};

/* The names of the sections of a profile, by action type. The list ends with NULL. */
extern const char *const section_names[];

/* On failure there is nothing to free. */
int rule_init(struct rule *, enum action_type, enum verdict, const char *pattern, const char *why,
	      const char *origin, struct error *);
void rule_free(struct rule *);

/*
 * The action must belong to the rule's section. For a write, use rule_matches_path(). A network
 * rule with a method or a path matches only HTTP requests, and any other only connections.
 */
bool rule_matches(const struct rule *, const struct action *);
bool rule_matches_host(const struct rule *, const char *host, int port);
/* `path` is relative in the workspace, else absolute. The caller has to try its parents. */
bool rule_matches_path(const struct rule *, const char *path, bool is_dir, const char *home);
/* Adds the patterns that match exactly this action. A rename or a hard link has two. */
void rule_exact_patterns(struct strlist *out, const struct action *, const char *home);
/* The second path that a write changes, or NULL. */
const char *rule_other_path(const struct action *);

/*
 * A command pattern is a list of globs, one for each word. This splits it at blanks. Quotes join
 * words, and a backslash makes the next character literal.
 */
int command_pattern_parse(struct strlist *words, const char *pattern, struct error *);

/* Returns the length of a shell line up to its first unquoted |, & or ;. */
size_t command_pattern_command_length(const char *line);
/*
 * Matches the first word against name and the rest against argv from its second item. With
 * skip_options, options that have at most one value each may come before any word.
 */
bool command_pattern_match(const struct strlist *words, const char *name,
			   const struct strlist *argv, bool skip_options);
/* Appends the pattern that matches this command alone. */
void command_pattern_add_exact(struct buffer *, const char *name, const struct strlist *argv);

#endif
