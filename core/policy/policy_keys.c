/* The part of policy.h that reads the settings in a stack of profiles, and gives no verdict. */
#include "core/policy/policy.h"
#include "core/util/path.h"

const struct rule *policy_match(const struct policy *policy, enum key key,
				const struct action *action)
{
	policy_foreach(entry, policy, key)
		if (rule_matches(entry->rule, action))
			return entry->rule;
	return NULL;
}

/* The highest layer with a match wins. In it, an entry that names the port comes first. */
bool policy_route(const struct policy *policy, const char *host, int port, struct endpoint *out)
{
	const struct key_entry *best = NULL;
	struct error ignored;

	for (size_t i = policy->count; !best && i--;) {
		const struct policy layer = { policy->home, &policy->layers[i], .count = 1 };

		policy_foreach(entry, &layer, KEY_ROUTES)
			if ((!best || (entry->number && !best->number)) &&
			    hosts_match(&(struct strlist){ (char *[]){ entry->name }, 1 }, host,
					port))
				best = entry;
	}
	*out = (struct endpoint){ 0 };
	if (best)
		endpoint_parse(out, best->text, false, &ignored);
	else
		memcpy(out->host, host, strnlen(host, HOST_MAX));
	out->port = out->port ?: port;
	return best != NULL;
}

/* The last entry for a port of the jail decides its port on the host. */
static void read_published(const struct policy *policy, struct gateway_keys *keys)
{
	scoped_strlist texts = { 0 };
	struct error unused;

	policy_texts(policy, KEY_PUBLISH, &texts);
	keys->mappings = xcalloc(texts.count + 1, sizeof(*keys->mappings));
	for (size_t i = 0; i < texts.count; i++) {
		struct port_mapping mapping, *slot = keys->mappings;

		if (port_mapping_parse(&mapping, texts.items[i], &unused) < 0)
			continue;
		while (slot->jail && slot->jail != mapping.jail)
			slot++;
		if (!slot->jail)
			strlist_adopt(&keys->publish, xasprintf("%d", mapping.jail));
		*slot = mapping;
	}
}

struct gateway_keys policy_gateway_keys(const struct policy *policy)
{
	struct gateway_keys all = { 0 };

	for (size_t i = 0; i < policy->count; i++)
		if (!policy->layers[i].untrusted)
			gateway_keys_merge(&all, &policy->layers[i].gateway);
	policy_texts(policy, KEY_INSPECT, &all.inspect);
	policy_texts(policy, KEY_FORWARD, &all.forward);
	read_published(policy, &all);
	return all;
}

/* An untrusted layer can only hide more files. */
static bool is_in_force(const struct profile *layer, const struct key_entry *entry)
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
			if ((entry->key == key || key == KEY_ANY) && is_in_force(layer, entry))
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

const char *policy_hint(const struct policy *policy, const char *pattern)
{
	const char *hint = "";

	policy_foreach(entry, policy, KEY_HINTS)
		if (text_equal(entry->name, pattern))
			hint = entry->text;
	return *hint ? hint : NULL;
}

bool policy_is_chosen(const struct policy *policy, enum key key)
{
	const struct key_entry *last = policy_last(policy, key);

	return last && !last->is_default;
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
	policy_foreach(entry, policy, KEY_ANY) {
		if (entry->key == KEY_ENV_SET)
			strlist_adopt(out, xasprintf("%s=%s", entry->name, entry->text));
		for (char *const *variable = host; entry->key == KEY_ENV_PASS && *variable;
		     variable++) {
			scoped_free char *name = xstrndup(*variable, strcspn(*variable, "="));

			if (glob_matches(entry->text, name))
				strlist_add(out, *variable);
		}
	}
}

const char *policy_registry(const struct policy *policy, const struct action *action,
			    struct strlist *hosts)
{
	const char *name = NULL;

	policy_foreach(entry, policy, KEY_REGISTRIES)
		if (action->type == ACTION_CONNECT && rule_matches(entry->rule, action))
			name = entry->name;
	policy_foreach(entry, policy, KEY_REGISTRIES)
		if (hosts && text_equal(entry->name, name))
			strlist_add_once(hosts, entry->text);
	return name;
}

json_t *policy_to_json(const struct policy *policy)
{
	json_t *layers = json_array();

	for (size_t i = 0; i < policy->count; i++)
		json_array_append_new(layers, profile_to_json(&policy->layers[i]));
	return json_pack("{so}", "layers", layers);
}

void policy_free(struct policy *policy)
{
	for (size_t i = 0; i < policy->count; i++)
		profile_free(&policy->layers[i]);
	free(policy->layers);
	free(policy->home);
	*policy = (struct policy){ 0 };
}
