/* Decides what the jail may do, from a stack of profiles. Deciding performs no I/O. */
#ifndef CORE_POLICY_POLICY_H
#define CORE_POLICY_POLICY_H

#include "core/policy/profile.h"

struct policy {
	char *home;
	struct profile *layers; /* Lowest first. */
	size_t count;
};

/* The decision borrows from the policy, until the policy changes. */
struct decision policy_decide(const struct policy *, const struct action *);
/* Where to dial for a host. Returns whether a profile's `hosts` chose it. */
bool policy_route(const struct policy *, const char *host, int port, struct endpoint *out);
/*
 * Whether an allowed name may lead to this address: NULL, or the reason against, to free. A
 * loopback, link-local or private address passes only if `named`, or if an allow rule names it.
 */
char *policy_check_address(const struct policy *, const struct in6_addr *, int port, bool named);
/* Whether rules about requests apply there, so that nothing but readable HTTP may pass. */
bool policy_judges_requests(const struct policy *, const char *host, int port);
struct gateway_keys
policy_gateway_keys(const struct policy *); /* Of all trusted layers, to free. */
/* Adds NAME=VALUE for what profiles pass from `host` or set. A later entry wins. */
void policy_environment(const struct policy *, char *const *host, struct strlist *out);
void policy_read_mounts(const struct policy *, struct strlist *out); /* Absolute and unique. */
json_t *policy_to_json(const struct policy *);
void policy_free(struct policy *);

#define scoped_policy scoped(policy_free) struct policy

#endif
