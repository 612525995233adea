/* Queries on the keys that are not rules, across all the layers of a policy. */

#include "core/policy/glob.h"
#include "core/policy/policy.h"
#include "core/util/path.h"

static bool counts(const struct profile *layer, const struct key_entry *entry)
{
	return !layer->untrusted || (entry->key == KEY_FILES_HIDE && !entry->rule->path.negated);
}

const struct key_entry *policy_next(const struct policy *policy, enum key key,
				    const struct key_entry *after)
{
	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		const struct key_entry *entry = layer->entries.items,
				       *end = entry + layer->entries.count;

		if (after &&
		    ((uintptr_t)after < (uintptr_t)entry || (uintptr_t)after >= (uintptr_t)end))
			continue;
		for (entry = after ? after + 1 : entry, after = NULL; entry < end; entry++)
			if (entry->key == key && counts(layer, entry))
				return entry;
	}
	return NULL;
}

const struct key_entry *policy_last(const struct policy *policy, enum key key)
{
	const struct key_entry *last = NULL;

	policy_foreach(entry, policy, key)
		last = entry;
	return last;
}

uint64_t policy_number(const struct policy *policy, enum key key, uint64_t otherwise)
{
	const struct key_entry *last = policy_last(policy, key);

	return last ? last->number : otherwise;
}

void policy_texts(const struct policy *policy, enum key key, struct strlist *out)
{
	policy_foreach(entry, policy, key)
		strlist_add_once(out, entry->text);
}

bool policy_is_chosen(const struct policy *policy, enum key key)
{
	for (size_t i = 0; i < policy->count; i++)
		if (!policy->layers[i].is_default &&
		    policy_last(&(struct policy){ NULL, &policy->layers[i], .count = 1 }, key))
			return true;
	return false;
}

char *policy_place(const struct policy *policy, const char *text)
{
	size_t length = strcspn(text, "/");
	scoped_free char *first = xstrndup(text, length);
	const char *start = *text == '~' ? policy->home : *text == '$' ? getenv(first + 1) : "/";
	scoped_free char *full =
		start && *start == '/' ? xasprintf("%s%s", start, text + length) : NULL;

	return full ? path_normalise(full) : NULL;
}

void policy_environment(const struct policy *policy, char *const *host, struct strlist *out)
{
	for (size_t i = 0; i < policy->count; i++) {
		const struct policy layer = { policy->home, &policy->layers[i], .count = 1 };

		for (char *const *variable = host; *variable; variable++) {
			scoped_free char *name = xstrndup(*variable, strcspn(*variable, "="));

			policy_foreach(entry, &layer, KEY_ENV_PASS)
				if (glob_matches(entry->text, name))
					strlist_add(out, *variable);
		}
		policy_foreach(entry, &layer, KEY_ENV_SET)
			strlist_adopt(out, xasprintf("%s=%s", entry->name, entry->text));
	}
}

const char *policy_registry(const struct policy *policy, const struct action *action,
			    struct strlist *hosts)
{
	const char *name = NULL;

	policy_foreach(entry, policy, KEY_REGISTRIES)
		if (action->type == ACTION_CONNECT && rule_matches_network(entry->rule, action))
			name = entry->name;
	policy_foreach(entry, policy, KEY_REGISTRIES)
		if (hosts && text_equal(entry->name, name))
			strlist_add_once(hosts, entry->text);
	return name;
}
