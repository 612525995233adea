#include "core/policy/gateway_keys.h"

#include "core/policy/keys.h"
#include "core/util/units.h"

#define REFRESH_MAX_S (INT32_MAX / 1000)

static int read_ports(struct strlist *out, const struct node *list, struct error *err)
{
	if (list && node_expect_scalars(list, err) < 0)
		return -1;
	for (size_t i = 0; list && i < list->count; i++) {
		uint64_t port;

		if (!text_number(list->items[i].text, UINT16_MAX, &port) || !port)
			return node_error(
				&list->items[i], err,
				"'%s' is not a port from 1 to 65535; it is the same on both "
				"sides, on loopback",
				list->items[i].text);
		strlist_adopt(out, xasprintf("%d", (int)port));
	}
	return 0;
}

static int read_text(char **out, const struct node *node, struct error *err)
{
	if (node && node_expect(node, NODE_SCALAR, err) < 0)
		return -1;
	*out = node ? xstrdup(node->text) : NULL;
	return 0;
}

static int read_refresh(int *seconds, const struct node *node, struct error *err)
{
	uint64_t count;

	if (node_expect(node, NODE_SCALAR, err) < 0)
		return -1;
	if (units_parse_time(node->text, &count, err) < 0)
		return error_wrap(err, "%s:%d", node->file, node->line);
	*seconds = (int)(count < REFRESH_MAX_S ? count : REFRESH_MAX_S);
	return 0;
}

static int read_credential(struct credential_source *source, const struct node *node,
			   struct error *err)
{
	static const char *const keys[] = { "env", "file", "command", "refresh", "hosts", NULL };
	const struct node *refresh = node_get(node, "refresh");

	source->refresh_s = CREDENTIAL_REFRESH_S;
	if (node_expect_keys(node, keys, err) < 0 ||
	    read_text(&source->name, node_get(node, "env"), err) < 0 ||
	    read_text(&source->file, node_get(node, "file"), err) < 0 ||
	    read_text(&source->command, node_get(node, "command"), err) < 0 ||
	    hosts_read(&source->hosts, node_get(node, "hosts"), true, err) < 0 ||
	    (refresh && read_refresh(&source->refresh_s, refresh, err) < 0))
		return -1;
	if (source->name && !text_is_variable(source->name, ""))
		return node_error(
			node_get(node, "env"), err,
			"'%s' is not the name of a variable; write it as in API_KEY, with no $",
			source->name);
	if (!source->name || !source->hosts.count)
		return node_error(node, err,
				  "a credential needs 'env', the name of a variable, and the "
				  "'hosts' that get it");
	if (refresh && !source->file && !source->command)
		return node_error(refresh, err, "only a 'file' or a 'command' can be refreshed");
	if (source->file && source->command)
		return node_error(node, err,
				  "a credential comes from 'file' or from 'command', and not both");
	if (source->file && *source->file != '/' && !text_starts(source->file, "~/"))
		return node_error(node, err, "'%s' must start with / or ~/", source->file);
	return 0;
}

int gateway_keys_read(struct gateway_keys *keys, const struct node *profile, struct error *err)
{
	const struct node *network = node_get(profile, "network"),
			  *list = node_get(profile, "credentials");

	if (hosts_read(&keys->inspect, node_get(network, "inspect"), false, err) < 0 ||
	    read_ports(&keys->forward, node_get(network, "forward"), err) < 0 ||
	    read_ports(&keys->publish, node_get(network, "publish"), err) < 0 ||
	    login_sources_read(&keys->logins, node_get(profile, "logins"), err) < 0 ||
	    (list && node_expect(list, NODE_LIST, err) < 0))
		return -1;
	for (size_t i = 0; list && i < list->count; i++)
		if (read_credential(array_push(keys->credentials, keys->credential_count),
				    &list->items[i], err) < 0)
			return -1;
	return 0;
}

static void merge_list(struct strlist *list, const struct strlist *more)
{
	for (size_t i = 0; i < more->count; i++)
		strlist_add_once(list, more->items[i]);
}

static void source_free(struct credential_source *source)
{
	free(source->name);
	free(source->file);
	free(source->command);
	free(source->value);
	strlist_free(&source->hosts);
}

struct credential_source *gateway_keys_credential(const struct gateway_keys *keys, const char *name)
{
	for (size_t i = 0; i < keys->credential_count; i++)
		if (text_equal(keys->credentials[i].name, name))
			return &keys->credentials[i];
	return NULL;
}

struct credential_source *gateway_keys_put(struct gateway_keys *keys,
					   const struct credential_source *from)
{
	struct credential_source *to = gateway_keys_credential(keys, from->name);

	to = to ? to : array_push(keys->credentials, keys->credential_count);
	source_free(to);
	*to = (struct credential_source){ xstrdup(from->name),
					  xstrdup_or_null(from->file),
					  xstrdup_or_null(from->command),
					  from->refresh_s,
					  .value = xstrdup_or_null(from->value),
					  .is_withheld = from->is_withheld };
	strlist_extend(&to->hosts, &from->hosts);
	return to;
}

void gateway_keys_merge(struct gateway_keys *keys, const struct gateway_keys *higher)
{
	login_sources_merge(&keys->logins, &higher->logins);
	merge_list(&keys->inspect, &higher->inspect);
	merge_list(&keys->forward, &higher->forward);
	merge_list(&keys->publish, &higher->publish);
	merge_list(&keys->cleartext, &higher->cleartext);
	for (size_t i = 0; i < higher->credential_count; i++)
		gateway_keys_put(keys, &higher->credentials[i]);
}

static void add_to_network(json_t *profile, const char *key, const struct strlist *list)
{
	if (list->count)
		field_set_list(field_child(profile, "network", json_object), key, list);
}

/* A credential's command is left out, because it may contain a secret. */
void gateway_keys_to_json(const struct gateway_keys *keys, json_t *profile)
{
	scoped_json *credentials = json_array();

	login_sources_to_json(&keys->logins, profile);
	add_to_network(profile, "inspect", &keys->inspect);
	add_to_network(profile, "forward", &keys->forward);
	add_to_network(profile, "publish", &keys->publish);
	for (size_t i = 0; i < keys->credential_count; i++) {
		const struct credential_source *source = &keys->credentials[i];
		json_t *item = json_pack("{ss ss}", "env", source->name, "source",
					 source->file	   ? "file"
					 : source->command ? "command"
							   : "variable");

		field_set_list(item, "hosts", &source->hosts);
		json_array_append_new(credentials, item);
		json_object_set(profile, "credentials", credentials);
	}
}

void gateway_keys_free(struct gateway_keys *keys)
{
	login_sources_free(&keys->logins);
	strlist_free(&keys->inspect);
	strlist_free(&keys->forward);
	strlist_free(&keys->publish);
	strlist_free(&keys->cleartext);
	while (keys->credential_count)
		source_free(&keys->credentials[--keys->credential_count]);
	free(keys->credentials);
	keys->credentials = NULL;
}

bool ports_have(const struct strlist *ports, int port)
{
	for (size_t i = 0; i < ports->count; i++)
		if (strtol(ports->items[i], NULL, 10) == port)
			return true;
	return false;
}
