#include "core/policy/policy.h"

#include "core/util/path.h"

/* An action, with one of its paths if it is a write. */
struct policy_query {
	const struct policy *policy;
	const struct action *action;
	const char *path;
	struct decision fallback; /* The decision for an HTTP request that no rule matches. */
};

/*
 * A profile's rule applies in each directory of mounts.write as it does in the workspace. A
 * remembered answer is about one file, so it has to name the directory.
 */
static bool matches_path(const struct profile *layer, const struct rule *rule,
			 const struct policy_query *query, const char *path, bool is_dir)
{
	const char *part = query->action->write.part;

	if (part && path_beneath(query->path, part) && !rule->names_part)
		path = layer->remembered ? NULL : path_beneath(path, part);
	return path && rule_matches_path(rule, path, is_dir, query->policy->home);
}

/* As in gitignore, the last pattern that matches decides, and a directory covers its contents. */
static const struct rule *match_path(const struct profile *layer, enum verdict verdict,
				     const struct policy_query *query)
{
	const struct section *section = &layer->sections[ACTION_WRITE];
	scoped_free char *path = xstrdup(query->path);
	char *end = layer->remembered ? NULL : strchr(path + (*path != '\0'), '/');

	for (;; end = strchr(end + 1, '/')) {
		const struct rule *last = NULL;

		if (end)
			*end = '\0';
		for (size_t i = 0; i < section->count; i++)
			if (section->rules[i].verdict == verdict &&
			    matches_path(layer, &section->rules[i], query, path,
					 end || query->action->write.is_dir))
				last = &section->rules[i];
		if (last && !last->path.negated)
			return last;
		if (!end)
			return NULL;
		*end = '/';
	}
}

static const struct rule *match(const struct profile *layer, enum verdict verdict,
				const struct policy_query *query)
{
	const struct action *action = query->action;
	const struct section *section = &layer->sections[rule_type_for(action->type)];

	/* The shipped rules are about the effects of writing, so they do not apply to reads. */
	if (!section->count || (layer->is_default && action_is_read(action)))
		return NULL;
	if (action->type == ACTION_WRITE)
		return match_path(layer, verdict, query);
	array_foreach(const struct rule, rule, section->rules, section->count)
		if (rule->verdict == verdict && rule_matches(rule, action))
			return rule;
	return NULL;
}

static struct decision by_rule(const struct rule *rule)
{
	return (struct decision){ rule->verdict, BY_RULE, rule->pattern, rule->origin,
				  .why = rule->why };
}

static const struct rule *find_denial(const struct policy_query *query)
{
	const struct rule *rule = NULL;

	for (size_t i = query->policy->count; !rule && i--;)
		rule = match(&query->policy->layers[i], VERDICT_DENY, query);
	return rule;
}

const struct rule *policy_match(const struct policy *policy, enum key key,
				const struct action *action)
{
	policy_foreach(entry, policy, key)
		if (rule_matches(entry->rule, action))
			return entry->rule;
	return NULL;
}

static bool names_path(const struct policy *policy, const struct rule *rule, const char *path,
		       bool is_dir)
{
	scoped_free char *directory = path_parent(path);

	return rule_matches_path(rule, path, is_dir, policy->home) ||
	       (*directory && *directory != '/' && names_path(policy, rule, directory, true));
}

/* The rule that applies to the assistant's own action when no other rule matches, or NULL. */
static const struct rule *assistant_rule(const struct policy *policy, const struct action *action,
					 const char *path)
{
	if (action->type == ACTION_EXEC)
		return policy_match(policy, action->housekeeping ? KEY_HOUSEKEEPING : KEY_WRAPPING,
				    action);
	if (action->type == ACTION_SIGN || action->type == ACTION_MCP ||
	    (!action->by_assistant && !action->housekeeping))
		return NULL;
	if (action_is_network(action))
		return policy_match(policy, KEY_REFUSE, action);
	policy_foreach(entry, policy, KEY_OWN_FILES)
		if (names_path(policy, entry->rule, write_inner_path(&action->write, path),
			       action->write.is_dir))
			return entry->rule;
	return NULL;
}

/* Only `default: deny` applies to reading an MCP resource, and to a server's request for input. */
static enum verdict fallback_for(const struct section *section, const struct action *action)
{
	const bool is_mild = action->type == ACTION_MCP && (action->mcp.operation == MCP_READ ||
							    action->mcp.operation == MCP_INPUT);

	return is_mild && section->fallback == VERDICT_ASK ? VERDICT_ALLOW : section->fallback;
}

static struct decision by_default(const struct policy_query *query, bool with_untrusted)
{
	const struct action *action = query->action;
	const struct rule *own;

	if (action->type == ACTION_HTTP)
		return query->fallback;
	if (action->type == ACTION_EXEC && action->covered)
		return (struct decision){ .verdict = VERDICT_ALLOW, .by = BY_COVER };
	/* A shell's commands are judged one by one, and only workspace writes are exported. */
	if ((action->type == ACTION_EXEC && action->exec.role == ROLE_SHELL) ||
	    action_is_read(action) || *query->path == '/')
		return (struct decision){ .verdict = VERDICT_ALLOW, .by = BY_DEFAULT };
	own = assistant_rule(query->policy, action, query->path);
	if (own)
		return by_rule(own);
	for (size_t i = query->policy->count; i--;) {
		const struct profile *layer = &query->policy->layers[i];
		const struct section *section = &layer->sections[action->type];
		const enum verdict fallback = fallback_for(section, action);

		if (!section->has_default || (layer->untrusted && !with_untrusted))
			continue;
		if (fallback == VERDICT_ALLOW && query->policy->tightened)
			return (struct decision){ VERDICT_ASK, BY_DEFAULT, .origin = "strict",
						  .why = "a high alert has tightened this session",
						  .after_alert = true };
		return (struct decision){
			.verdict = fallback,
			.by = BY_DEFAULT,
			.origin = fallback == VERDICT_ALLOW ? NULL : layer->name,
		};
	}
	return (struct decision){ .by = BY_BUILTIN, .why = "no profile sets a default" };
}

static struct decision by_layers(const struct policy_query *query, bool with_untrusted)
{
	for (size_t i = query->policy->count; i--;) {
		const struct profile *layer = &query->policy->layers[i];
		const struct rule *rule;

		if (layer->untrusted && !with_untrusted)
			continue;
		rule = match(layer, VERDICT_ASK, query) ?: match(layer, VERDICT_ALLOW, query);
		if (rule)
			return by_rule(rule);
	}
	return by_default(query, with_untrusted);
}

static struct decision stricter(struct decision first, struct decision second)
{
	return second.verdict < first.verdict ? second : first;
}

/* A deny rule in any layer wins. An untrusted layer can only make the decision stricter. */
static struct decision decide(const struct policy_query *query)
{
	const struct rule *denial = find_denial(query);
	struct decision decision = denial ? by_rule(denial) : by_layers(query, false);

	for (size_t i = 0; i < query->policy->count; i++)
		if (query->policy->layers[i].untrusted)
			return stricter(decision, by_layers(query, true));
	return decision;
}

/* Finds a rule about HTTP requests to the host. If `allowing`, only a trusted allow rule counts. */
static const struct rule *find_request_rule(const struct policy *policy, const char *host, int port,
					    bool allowing)
{
	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		const struct section *section = &layer->sections[ACTION_CONNECT];

		array_foreach(const struct rule, rule, section->rules, section->count)
			if (rule->target && rule_matches_host(rule, host, port) &&
			    (!allowing || (rule->verdict == VERDICT_ALLOW && !layer->untrusted)))
				return rule;
	}
	return NULL;
}

bool policy_judges_requests(const struct policy *policy, const char *host, int port)
{
	const struct rule *rule = find_request_rule(policy, host, port, false);

	return rule && (port == 80 || port == 443 || rule->endpoint->port ||
			find_request_rule(policy, host, port, true));
}

/*
 * A decoy that is sent to the model can be masked instead of denied. Every later turn repeats what
 * the model has read, so a denial would end the conversation.
 */
static bool can_mask_decoy(const struct action *action)
{
	return !action->net.leak_is_unmaskable &&
	       (action->net.is_own_host || (action->by_assistant && action->net.is_to_model));
}

static bool names_address(const struct policy *policy, const char *address, int port)
{
	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		const struct section *section = &layer->sections[ACTION_CONNECT];

		array_foreach(const struct rule, rule, section->rules, section->count)
			if (!layer->untrusted && rule->verdict == VERDICT_ALLOW &&
			    text_equal(rule->endpoint->host, address) &&
			    rule_matches_host(rule, address, port))
				return true;
	}
	return false;
}

static struct decision decide_network(const struct policy *policy, const struct action *action)
{
	const struct action connect = { .type = ACTION_CONNECT,
					.net.host = action->net.host,
					.net.port = action->net.port,
					.net.protocol = action->net.protocol,
					.by_assistant = action->by_assistant,
					.housekeeping = action->housekeeping };
	struct decision host = decide(&(struct policy_query){ policy, &connect, .path = "" });
	const struct rule *admitting;

	if (host.verdict == VERDICT_DENY && host.by == BY_RULE)
		return host;
	/* Neither a default nor a glob allows it, since anyone can give a name such an address. */
	if (action->net.private_why && host.verdict != VERDICT_DENY &&
	    !names_address(policy, action->net.host, action->net.port))
		return (struct decision){ VERDICT_ASK, BY_BUILTIN, .why = action->net.private_why };
	if (action->net.is_forwarded)
		return (struct decision){ VERDICT_ALLOW, BY_RULE, .rule = "network.forward" };
	if (action->net.leak_is_decoy && !can_mask_decoy(action))
		return (struct decision){ .why = "it is a decoy" };
	if (action->net.leak)
		return (struct decision){ VERDICT_ASK, .by = BY_BUILTIN };
	if (action->type == ACTION_HTTP) {
		if (action->covered || host.verdict == VERDICT_ALLOW)
			host = (struct decision){ .verdict = VERDICT_ALLOW, .by = BY_COVER };
		if (action->net.spends_token && host.verdict != VERDICT_DENY)
			host = (struct decision){
				VERDICT_ASK, BY_BUILTIN,
				.why = "it uses your registry token for more than a download"
			};
		return decide(&(struct policy_query){ policy, action, "", host });
	}
	admitting = host.verdict != VERDICT_ALLOW && host.by == BY_DEFAULT
			    ? find_request_rule(policy, action->net.host, action->net.port, true)
			    : NULL;
	host = admitting ? by_rule(admitting) : host;
	host.per_request = admitting != NULL;
	return host;
}

static struct decision decide_signature(const struct policy *policy, const struct action *action)
{
	const struct sign_action *sign = &action->sign;
	struct decision decision;

	if (sign->purpose != SIGN_LOGIN && !text_equal(sign->namespace, SIGN_NAMESPACE))
		return (struct decision){ .why = "only the namespace '" SIGN_NAMESPACE
						 "' can be signed for; sign it on the host" };
	decision = decide(&(struct policy_query){ policy, action, .path = "" });
	if (sign->purpose != SIGN_LOGIN || sign->hosts.count || decision.verdict == VERDICT_DENY ||
	    decision.by == BY_RULE)
		return decision;
	/* The jail can bind a session to a host key of its own, which would evade a deny rule. */
	decision.verdict = VERDICT_ASK;
	decision.why = "your known_hosts does not name it, so it could be any server";
	return decision;
}

/* No rule lets a secret or a changed tool through. */
static struct decision decide_mcp(const struct policy_query *query)
{
	const struct mcp_action *mcp = &query->action->mcp;
	const struct decision decision = decide(query);

	if (decision.verdict == VERDICT_DENY)
		return decision;
	if (mcp->leak_is_decoy)
		return (struct decision){ .why = "it is a decoy" };
	if (mcp->pinned)
		return (struct decision){
			VERDICT_ASK, BY_BUILTIN,
			.why = "its definition has changed since it was approved"
		};
	return mcp->leak ? (struct decision){ VERDICT_ASK, .by = BY_BUILTIN } : decision;
}

struct decision policy_decide(const struct policy *policy, const struct action *action)
{
	struct policy_query query = { policy, action,
				      .path = action->type == ACTION_WRITE ? action->write.path
									   : "" };
	struct decision decision;

	if (action_is_network(action))
		return decide_network(policy, action);
	if (action->type == ACTION_SIGN)
		return decide_signature(policy, action);
	if (action->type == ACTION_MCP)
		return decide_mcp(&query);
	if (action->type == ACTION_EXEC && action->exec.role == ROLE_ASSISTANT)
		return (struct decision){ .verdict = VERDICT_ALLOW, .by = BY_DEFAULT };
	decision = decide(&query);
	query.path = action->type == ACTION_WRITE ? rule_other_path(action) : NULL;
	return query.path ? stricter(decision, decide(&query)) : decision;
}

bool policy_rule_matches(const struct policy *policy, struct rule *rule, bool is_remembered,
			 const struct action *action)
{
	struct profile layer = { .name = "", .remembered = is_remembered };
	const struct policy alone = { policy->home, &layer, .count = 1 };
	const struct policy_query query = {
		&alone, action, .path = action->type == ACTION_WRITE ? action->write.path : ""
	};

	layer.sections[rule->type] = (struct section){ .rules = rule, .count = 1 };
	return match(&layer, rule->verdict, &query);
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

char *policy_check_address(const struct policy *policy, const struct in6_addr *address, int port,
			   bool named)
{
	char text[HOST_MAX + 1];
	const struct action action = { .type = ACTION_CONNECT, .net.host = text, .net.port = port };
	const struct policy_query query = { policy, &action, .path = "" };
	const char *kind = address_special_kind(address);
	scoped_buffer target = { 0 };
	const struct rule *denial;

	address_format(text, address);
	denial = find_denial(&query);
	if (denial)
		return xasprintf("it leads to %s, which the rule '%s' (%s) forbids", text,
				 denial->pattern, denial->origin);
	if (!kind || named || names_address(policy, text, port))
		return NULL;
	action_add_subject(&target, &action);
	return xasprintf("it leads to the %s address %s; to permit that, a profile must list "
			 "\"%s\" under network.allow",
			 kind, text, target.data);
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
