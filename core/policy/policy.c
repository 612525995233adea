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

struct digest policy_mcp_rule_key(const struct rule *rule)
{
	scoped_free char *arguments = json_dumps(rule->mcp->arguments, JSON_SORT_KEYS);
	struct hasher *hasher = hasher_new();

	hasher_add_text(hasher, rule->pattern);
	hasher_add_text(hasher, arguments);
	return hasher_finish(hasher);
}

const struct rule *policy_mcp_rule_of(const struct policy *policy, const struct decision *decision)
{
	array_foreach(const struct profile, layer, policy->layers, policy->count) {
		const struct section *section = &layer->sections[ACTION_MCP];

		array_foreach(const struct rule, rule, section->rules, section->count)
			if (rule->pattern == decision->rule)
				return rule;
	}
	return NULL;
}

/* Finds a remembered MCP allowance that was given when `asker` asked. */
static const struct rule *find_answer(const struct policy_query *query, const struct rule *asker)
{
	const struct profile *top = &query->policy->layers[query->policy->count - 1];
	const struct section *section = &top->sections[ACTION_MCP];
	const struct digest key = policy_mcp_rule_key(asker);

	array_foreach(const struct rule, rule, section->rules, section->count)
		if (top->remembered && rule->mcp->answered &&
		    text_starts(key.hex, rule->mcp->answered) && rule_matches(rule, query->action))
			return rule;
	return NULL;
}

/*
 * An answer covers a whole tool, but a rule can ask about some of its arguments. So an allowance
 * overrides only the rule that asked, and a default that asks.
 */
static struct decision by_mcp_layers(const struct policy_query *query, bool with_untrusted)
{
	const struct rule *answer = NULL;
	struct decision fallback;

	for (size_t i = query->policy->count; i--;) {
		const struct profile *layer = &query->policy->layers[i];
		const struct section *section = &layer->sections[ACTION_MCP];
		const struct rule *allowance;

		if (layer->remembered || (layer->untrusted && !with_untrusted))
			continue;
		array_foreach(const struct rule, rule, section->rules, section->count) {
			if (rule->verdict != VERDICT_ASK || !rule_matches(rule, query->action))
				continue;
			answer = find_answer(query, rule);
			if (!answer)
				return by_rule(rule);
		}
		allowance = match(layer, VERDICT_ALLOW, query);
		if (allowance)
			return by_rule(answer ?: allowance);
	}
	fallback = by_default(query, with_untrusted);
	if (!answer && fallback.verdict == VERDICT_ASK) {
		const struct profile *top = &query->policy->layers[query->policy->count - 1];

		answer = top->remembered ? match(top, VERDICT_ALLOW, query) : NULL;
	}
	return answer ? by_rule(answer) : fallback;
}

static struct decision by_layers(const struct policy_query *query, bool with_untrusted)
{
	if (query->action->type == ACTION_MCP)
		return by_mcp_layers(query, with_untrusted);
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
	if (mcp->leak && !text_starts(mcp->leak_id ?: "", LEAK_ID_ALLOWED))
		return (struct decision){ VERDICT_ASK, .by = BY_BUILTIN };
	return decision;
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
