/* Decides what the jail may do, from a stack of profiles. Deciding performs no I/O. */
#ifndef CORE_POLICY_POLICY_H
#define CORE_POLICY_POLICY_H

#include "core/policy/profile.h"
#include "core/util/hash.h"

struct policy {
	char *home;
	struct profile *layers; /* Lowest precedence first. */
	size_t count;
	bool tightened;		  /* After a high alert, `default: allow` acts as `default: ask`. */
	struct digest repository; /* The hash of the repository's profile, or empty. */
};

/* It starts the leak_id of an MCP request whose secrets were allowed with its HTTP request. */
#define LEAK_ID_ALLOWED "allowed "

/* The decision borrows from the policy, until the policy changes. */
struct decision policy_decide(const struct policy *, const struct action *);
/* Whether a rule would match the action, in a profile or as a remembered answer. */
bool policy_rule_matches(const struct policy *, struct rule *, bool is_remembered,
			 const struct action *);
/* Identifies an MCP rule. It has no line number or limit, so it outlasts an edit of the profile. */
struct digest policy_mcp_rule_key(const struct rule *);
/* The MCP rule that made a decision, or NULL. */
const struct rule *policy_mcp_rule_of(const struct policy *, const struct decision *);

/* Finds the address to dial for a host. Returns whether `network.hosts` redirected it. */
bool policy_route(const struct policy *, const char *host, int port, struct endpoint *out);
/*
 * Checks the address that an allowed name resolved to. Returns NULL, or the reason for denying it,
 * to free. A loopback, link-local or private address passes only if `named`, or if an allow rule
 * lists it.
 */
char *policy_check_address(const struct policy *, const struct in6_addr *, int port, bool named);
/* Whether rules about HTTP requests apply there, in which case only inspectable HTTP may pass. */
bool policy_judges_requests(const struct policy *, const char *host, int port);
/* Merges the gateway's keys of all trusted layers. The caller frees the result. */
struct gateway_keys policy_gateway_keys(const struct policy *);
/* Adds NAME=VALUE for what profiles pass from `host` or set. A later entry wins. */
void policy_environment(const struct policy *, char *const *host, struct strlist *out);

/*
 * Iterates over the entries of a key in all trusted layers, lowest first. An untrusted layer
 * contributes only to `files.hide`. KEY_ANY gives all entries, by layer and then by key.
 */
const struct key_entry *policy_next(const struct policy *, enum key, const struct key_entry *after);
#define policy_foreach(entry, policy, key)                                                         \
	for (const struct key_entry *entry = policy_next(policy, key, NULL); (entry);              \
	     (entry) = policy_next(policy, key, entry))
const struct key_entry *policy_last(const struct policy *, enum key); /* The highest, or NULL. */
uint64_t policy_number(const struct policy *, enum key, uint64_t otherwise);
void policy_texts(const struct policy *, enum key, struct strlist *out); /* Each text once. */
/* The first rule that matches, among the entries of a key of commands or hosts, or NULL. */
const struct rule *policy_match(const struct policy *, enum key, const struct action *);
/* The line that commands.hints has for a pattern, or NULL if it has none or has removed it. */
const char *policy_hint(const struct policy *, const char *pattern);
bool policy_is_chosen(const struct policy *, enum key); /* Whether a layer above default sets it. */
/* The absolute path that an entry names, to free, or NULL if its variable is not set. */
char *policy_place(const struct policy *, const char *text);
/*
 * Returns the name of the package registry that the host belongs to, or NULL. If `hosts` is not
 * NULL, it receives all the registry's hosts.
 */
const char *policy_registry(const struct policy *, const struct action *, struct strlist *hosts);

json_t *policy_to_json(const struct policy *);
void policy_free(struct policy *);

#define scoped_policy scoped(policy_free) struct policy

#endif
