/* One profile, read from YAML and checked. Zero is an empty profile. */
#ifndef CORE_POLICY_PROFILE_H
#define CORE_POLICY_PROFILE_H

#include "core/policy/gateway_keys.h"
#include "core/policy/keys.h"
#include "core/policy/rule.h"
#include "core/util/yaml.h"

struct section {
	bool has_default;
	int default_line;
	enum verdict fallback;
	struct rule *rules;
	size_t count;
};

struct profile {
	char *name;
	char *file;
	struct buffer source; /* The YAML that was read from the file. */
	/* It is the shipped default profile, or one that the default extends. */
	bool is_default;
	bool untrusted; /* Only its rules count, and only where they are stricter. */
	/* It holds remembered answers, in which a directory does not cover its contents. */
	bool remembered;
	struct section sections[SECTIONS];
	struct gateway_keys gateway;
	struct key_entries entries;
};

/* Reads every key but `extends`. Set the name and flags first. Always free the profile. */
int profile_read(struct profile *, const struct node *root, struct error *);
/* The same from YAML text, which the profile keeps as its source. */
int profile_parse(struct profile *, const char *file, const struct buffer *source, struct error *);
json_t *profile_to_json(const struct profile *);
bool profile_sets(const struct profile *, enum key);
void profile_free(struct profile *);

#endif
