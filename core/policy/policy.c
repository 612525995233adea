#include "core/policy/policy.h"

#include "core/policy/assistant.h"
#include "core/policy/glob.h"

/* An action, with one of its paths if it is a write. */
struct policy_query {
	const struct policy *policy;
	const struct action *action;
	const char *path;
	struct decision fallback; /* The decision for an HTTP request that no rule matches. */
};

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
			    rule_matches_path(&section->rules[i], path,
					      end || query->action->write.is_dir,
					      query->policy->home))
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
	if (action->type == ACTION_WRITE)
		return section->count && !(layer->is_default && action->write.op == OP_READ)
			       ? match_path(layer, verdict, query)
			       : NULL;
	for (size_t i = 0; i < section->count; i++) {
		const struct rule *rule = &section->rules[i];

		if (rule->verdict == verdict && rule_matches(rule, action))
			return rule;
	}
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

static struct decision by_default(const struct policy_query *query, bool with_untrusted)
{
	const struct action *action = query->action;
	const struct rule *own;

	if (action->type == ACTION_HTTP)
		return query->fallback;
	if (action->type == ACTION_EXEC && action->covered)
		return (struct decision){ .verdict = VERDICT_ALLOW, .by = BY_COVER };
	/*
	 * A shell's commands are judged one by one, and only writes to the workspace are exported.
	 */
	if ((action->type == ACTION_EXEC && action->exec.role == ROLE_SHELL) ||
	    action_is_read(action) || *query->path == '/')
		return (struct decision){ .verdict = VERDICT_ALLOW, .by = BY_DEFAULT };
	own = assistant_rule(query->policy, action, query->path);
	if (own)
		return by_rule(own);
	for (size_t i = query->policy->count; i--;) {
		const struct profile *layer = &query->policy->layers[i];
		const struct section *section = &layer->sections[action->type];

		if (!section->has_default || (layer->untrusted && !with_untrusted))
			continue;
		if (section->fallback == VERDICT_ALLOW && query->policy->tightened)
			return (struct decision){ VERDICT_ASK, BY_DEFAULT, .origin = "strict",
						  .why = "a high alert has tightened this session",
						  .after_alert = true };
		return (struct decision){
			.verdict = section->fallback,
			.by = BY_DEFAULT,
			.origin = section->fallback == VERDICT_ALLOW ? NULL : layer->name,
		};
	}
	return (struct decision){ .by = BY_GUARD, .why = "no profile sets a default" };
}

static struct decision by_layers(const struct policy_query *query, bool with_untrusted)
{
	for (size_t i = query->policy->count; i--;) {
		const struct profile *layer = &query->policy->layers[i];
		const struct rule *rule;

		if (layer->untrusted && !with_untrusted)
			continue;
		rule = match(layer, VERDICT_ASK, query);
		if (!rule)
			rule = match(layer, VERDICT_ALLOW, query);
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

static struct decision decide_network(const struct policy *policy, const struct action *action)
{
	const struct action connect = { .type = ACTION_CONNECT,
					.net.host = action->net.host,
					.net.port = action->net.port,
					.by_assistant = action->by_assistant,
					.housekeeping = action->housekeeping };
	struct decision host = decide(&(struct policy_query){ policy, &connect, .path = "" });
	const struct rule *admitting;

	if (host.verdict == VERDICT_DENY && host.by == BY_RULE)
		return host;
	if (action->net.is_forwarded)
		return (struct decision){ VERDICT_ALLOW, BY_RULE, .rule = "network.forward" };
	if (action->net.leak_is_decoy && !can_mask_decoy(action))
		return (struct decision){ .why = "it is a decoy" };
	if (action->net.leak)
		return (struct decision){ VERDICT_ASK, .by = BY_GUARD };
	if (action->type == ACTION_HTTP) {
		if (action->covered || host.verdict == VERDICT_ALLOW)
			host = (struct decision){ .verdict = VERDICT_ALLOW, .by = BY_COVER };
		return decide(&(struct policy_query){ policy, action, "", host });
	}
	admitting = host.verdict != VERDICT_ALLOW && host.by == BY_DEFAULT
			    ? find_request_rule(policy, action->net.host, action->net.port, true)
			    : NULL;
	host = admitting ? by_rule(admitting) : host;
	host.per_request = admitting != NULL;
	return host;
}

struct decision policy_decide(const struct policy *policy, const struct action *action)
{
	struct policy_query query = { policy, action,
				      .path = action->type == ACTION_WRITE ? action->write.path
									   : "" };
	struct decision decision;

	if (action_is_network(action))
		return decide_network(policy, action);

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

bool policy_route(const struct policy *policy, const char *host, int port, struct endpoint *out)
{
	for (size_t i = policy->count; i--;) {
		const struct profile *layer = &policy->layers[i];
		const struct route *best = NULL;

		for (size_t j = 0; !layer->untrusted && j < layer->route_count; j++) {
			const struct route *route = &layer->routes[j];

			if (glob_matches(route->from.host, host) &&
			    (route->from.port
				     ? route->from.port == port && !(best && best->from.port)
				     : !best))
				best = route;
		}
		if (best) {
			*out = best->to;
			out->port = out->port ? out->port : port;
			return true;
		}
	}
	*out = (struct endpoint){ .port = port };
	memcpy(out->host, host, strnlen(host, HOST_MAX));
	return false;
}

static bool names_address(const struct policy *policy, const char *address, int port)
{
	for (size_t i = 0; i < policy->count; i++) {
		const struct section *section = &policy->layers[i].sections[ACTION_CONNECT];

		for (size_t j = 0; !policy->layers[i].untrusted && j < section->count; j++) {
			const struct rule *rule = &section->rules[j];

			if (rule->verdict == VERDICT_ALLOW &&
			    text_equal(rule->endpoint->host, address) &&
			    rule_matches_host(rule, address, port))
				return true;
		}
	}
	return false;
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

struct gateway_keys policy_gateway_keys(const struct policy *policy)
{
	struct gateway_keys all = { 0 };

	for (size_t i = 0; i < policy->count; i++)
		if (!policy->layers[i].untrusted)
			gateway_keys_merge(&all, &policy->layers[i].gateway);
	return all;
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
