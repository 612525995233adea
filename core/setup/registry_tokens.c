#include "core/setup/registry_tokens.h"

#include <stdio.h>

#include "core/net/keyring.h"
#include "core/util/json.h"

#define TOKENS_MAX 256
#define REGISTRIES_MAX 256
#define PLACEHOLDER_START                                                                          \
	"placeholder" /* The secret scanner ignores a value that has this word.                    \
		       */
#define PLACEHOLDER_DIGITS 24

bool registry_parse(struct registry *out, const char *url)
{
	const char *start = strstr(url, "//"), *path;
	scoped_free char *authority = NULL;
	struct error ignored;
	size_t length;

	*out = (struct registry){ .is_cleartext = strncasecmp(url, "http://", 7) == 0 };
	if (!start || (start != url && !out->is_cleartext && strncasecmp(url, "https://", 8) != 0))
		return false;
	path = start + 2 + strcspn(start + 2, "/?#");
	authority = xstrndup(start + 2, (size_t)(path - start - 2));
	length = strcspn(path, "?#");
	while (length && path[length - 1] == '/')
		length--;
	if (length + 2 > sizeof(out->path) ||
	    endpoint_parse(&out->at, authority, false, &ignored) < 0)
		return false;
	snprintf(out->path, sizeof(out->path), "%.*s/", (int)length, path);
	out->at.port = out->at.port ?: out->is_cleartext ? 80 : 443;
	/* A forwarded port has one name, and here no certificate depends on which. */
	if (host_is_loopback(out->at.host) && (out->is_cleartext || start == url))
		snprintf(out->at.host, sizeof(out->at.host), "localhost");
	return true;
}

char *registry_url(const struct registry *registry)
{
	struct endpoint at = registry->at;
	scoped_free char *host = NULL;

	at.port = at.port == (registry->is_cleartext ? 80 : 443) ? 0 : at.port;
	host = endpoint_text(&at);
	return xasprintf("http%s://%s%s", registry->is_cleartext ? "" : "s", host, registry->path);
}

bool registry_contains(const struct registry *outer, const struct registry *inner)
{
	return text_equal(outer->at.host, inner->at.host) && outer->at.port == inner->at.port &&
	       text_starts(inner->path, outer->path);
}

void registry_list_add(struct registry_list *list, const struct registry *registry)
{
	array_foreach(const struct registry, item, list->items, list->count)
		if (registry_contains(item, registry) && registry_contains(registry, item))
			return;
	if (list->count < REGISTRIES_MAX)
		*array_push(list->items, list->count) = *registry;
}

void registry_list_free(struct registry_list *list)
{
	free(list->items);
}

static char *scope_of(const struct registry *registry)
{
	scoped_free char *host = endpoint_text(&registry->at);

	return xasprintf("%s%s", host, registry->path);
}

static void add_scope(struct registry_tokens *self, struct credential_source *token,
		      const struct registry *registry)
{
	scoped_free char *host = endpoint_text(&registry->at), *scope = scope_of(registry);

	strlist_add_once(&token->hosts, host);
	strlist_add_once(&token->scopes, scope);
	if (registry->is_cleartext || host_is_loopback(registry->at.host))
		strlist_add_once(&self->keys.cleartext, host);
}

static struct credential_source *new_token(struct registry_tokens *self, const char *client,
					   const char *secret, const char *host)
{
	scoped_free char *name = xasprintf("%.20s token for %.80s", client, host), *unique = NULL;
	char placeholder[sizeof(PLACEHOLDER_START) + PLACEHOLDER_DIGITS] = PLACEHOLDER_START;

	if (gateway_keys_credential(&self->keys, name))
		unique = xasprintf("%s (%zu)", name, self->keys.credential_count + 1);
	hash_random(placeholder + strlen(PLACEHOLDER_START), PLACEHOLDER_DIGITS);
	return gateway_keys_put(
		&self->keys, &(struct credential_source){ unique ?: name, .value = (char *)secret,
							  .placeholder = placeholder });
}

static int check_secret(const struct registry_tokens *self, const char *secret, struct error *err)
{
	for (const char *at = secret; *at; at++)
		if ((unsigned char)*at < ' ' || *at == '\x7f')
			return error_set(err, "it is not one line of text");
	if (strlen(secret) > CREDENTIAL_LENGTH_MAX)
		return error_set(err, "it has more than 4,096 characters");
	return self->keys.credential_count < TOKENS_MAX
		       ? 0
		       : error_set(err, "a run has at most %d registry tokens", TOKENS_MAX);
}

const char *registry_tokens_add(struct registry_tokens *self, const char *client,
				const char *secret, const struct registry_list *registries,
				struct error *err)
{
	struct credential_source *token = NULL;

	array_foreach(struct credential_source, each, self->keys.credentials,
		      self->keys.credential_count)
		if (text_equal(each->value, secret))
			token = each;
	if (!token && check_secret(self, secret, err) < 0)
		return NULL;
	token = token ?: new_token(self, client, secret, registries->items[0].at.host);
	array_foreach(const struct registry, registry, registries->items, registries->count) {
		add_scope(self, token, registry);
		policy_foreach(entry, self->policy, KEY_REGISTRY_URLS) {
			struct registry wider;

			if (registry_parse(&wider, entry->text) &&
			    text_equal(wider.at.host, registry->at.host) &&
			    text_starts(registry->path, wider.path))
				add_scope(self, token, &wider);
		}
	}
	return token->placeholder;
}

bool registry_tokens_cover(const struct registry_tokens *self, const char *placeholder,
			   const struct registry *registry)
{
	scoped_free char *scope = scope_of(registry);

	array_foreach(const struct credential_source, token, self->keys.credentials,
		      self->keys.credential_count)
		for (size_t i = 0; i < token->scopes.count; i++)
			if (text_equal(token->placeholder, placeholder) &&
			    text_starts(scope, token->scopes.items[i]))
				return true;
	return false;
}

/* A company's registry has a private address, which only a name under network.hosts may have. */
static void permit_address(const struct policy *policy, json_t *network, const struct endpoint *at)
{
	const struct action action = { .type = ACTION_CONNECT,
				       .net.host = (char *)at->host,
				       .net.port = at->port };
	scoped_free char *host = endpoint_text(at);
	struct endpoint route;

	if (!host_is_loopback(at->host) && !policy_registry(policy, &action, NULL) &&
	    !policy_route(policy, at->host, at->port, &route))
		field_set_text(field_child(network, "hosts", json_object), host, host);
}

static void forward_port(const struct registry_tokens *self, json_t *network,
			 const struct registry *registry)
{
	const struct action action = { .type = ACTION_CONNECT,
				       .net.host = "localhost",
				       .net.port = registry->at.port };
	scoped(gateway_keys_free) struct gateway_keys keys = policy_gateway_keys(self->policy);
	scoped_free char *url = registry_url(registry), *step = NULL;

	if (ports_have(&keys.forward, action.net.port) ||
	    ports_have(&keys.publish, action.net.port))
		return;
	if (policy_decide(self->policy, &action).verdict == VERDICT_DENY) {
		step = xasprintf("to reach it, put network: {forward: [%d]} in a profile",
				 action.net.port);
		CARRY(self->carried, CARRIED_LEFT_OUT, .what = url,
		      .why = "the profile denies that host", .step = step);
		return;
	}
	json_array_append_new(field_child(network, "forward", json_array),
			      json_integer(action.net.port));
	CARRY(self->carried, CARRIED_IN, .what = url,
	      .why = "is forwarded, as it is your registry");
}

int registry_tokens_add_layer(const struct registry_tokens *self, struct policy *policy,
			      struct error *err)
{
	scoped_json *network = json_object(), *json = NULL;
	scoped_buffer source = { 0 };
	scoped_free char *text = NULL;
	struct profile *layer;

	array_foreach(const struct registry, registry, self->named.items, self->named.count) {
		if (host_is_loopback(registry->at.host))
			forward_port(self, network, registry);
		permit_address(policy, network, &registry->at);
	}
	array_foreach(const struct credential_source, token, self->keys.credentials,
		      self->keys.credential_count)
		for (size_t i = 0; i < token->hosts.count; i++) {
			struct endpoint at;

			if (endpoint_parse(&at, token->hosts.items[i], false, err) < 0)
				return -1;
			permit_address(policy, network, &at);
		}
	if (!json_object_size(network) && !json_object_size(self->variables) &&
	    !self->keys.credential_count)
		return 0;
	json = json_pack("{sO s{sO}}", "network", network, "env", "set", self->variables);
	text = json_dumps(json, 0);
	buffer_add_text(&source, text);
	layer = array_push(policy->layers, policy->count);
	layer->name = xstrdup(REGISTRY_LAYER);
	gateway_keys_merge(&layer->gateway, &self->keys);
	return profile_parse(layer, REGISTRY_LAYER, &source, err);
}

void registry_tokens_free(struct registry_tokens *self)
{
	registry_list_free(&self->named);
	gateway_keys_free(&self->keys);
	json_decref(self->variables);
}
