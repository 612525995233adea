#include "core/policy/gateway_keys.h"

#include <strings.h>

#include "core/util/encoding.h"
#include "core/util/path.h"
#include "core/util/units.h"

#define REFRESH_MAX_S (INT32_MAX / 1000)

enum member_shape { SHAPE_TEXT, SHAPE_LIST, SHAPE_MAP };

#define MEMBER(name, shape) #name, shape, offsetof(struct login_source, name)

static const struct member {
	const char *key;
	enum member_shape shape;
	size_t offset;
} members[] = {
	{ MEMBER(name, SHAPE_TEXT) },	     { MEMBER(file, SHAPE_TEXT) },
	{ MEMBER(each, SHAPE_TEXT) },	     { MEMBER(variable, SHAPE_TEXT) },
	{ MEMBER(backups, SHAPE_LIST) },     { MEMBER(hosts, SHAPE_LIST) },
	{ MEMBER(endpoints, SHAPE_LIST) },   { MEMBER(urls, SHAPE_LIST) },
	{ MEMBER(expects, SHAPE_LIST) },     { MEMBER(fields, SHAPE_MAP) },
	{ MEMBER(when, SHAPE_MAP) },	     { MEMBER(settings, SHAPE_MAP) },
	{ MEMBER(settings_if, SHAPE_LIST) }, { MEMBER(settings_unless, SHAPE_LIST) },
};

/* Reads a list of host patterns, which may be NULL. A credential's hosts must be specific. */
static int hosts_read(struct strlist *out, const struct node *list, bool for_credential,
		      struct error *err)
{
	if (list && node_expect_scalars(list, err) < 0)
		return -1;
	for (const struct node *item = list ? list->items : NULL;
	     list && item < list->items + list->count; item++) {
		struct endpoint endpoint;
		struct error why;

		if (endpoint_parse(&endpoint, item->text, true, &why) < 0)
			return node_error(item, err, "%s", why.message);
		if (for_credential && strpbrk(endpoint.host, "*?") &&
		    (!text_starts(endpoint.host, "*.") || strpbrk(endpoint.host + 1, "*?") ||
		     !strchr(endpoint.host + 2, '.')))
			return node_error(item, err,
					  "'%s' would give the credential to strangers; name a "
					  "host, or *.example.org",
					  item->text);
		strlist_add(out, item->text);
	}
	return 0;
}

static int check_variable(const struct node *node, struct error *err)
{
	if (!node || text_is_variable(node->text, ""))
		return 0;
	return node_error(node, err,
			  "'%s' is not the name of a variable; write it as in API_KEY, with no $",
			  node->text);
}

static void merge_list(struct strlist *list, const struct strlist *more)
{
	for (size_t i = 0; i < more->count; i++)
		strlist_add_once(list, more->items[i]);
}

static void *member_of(const struct login_source *source, const struct member *member)
{
	return (char *)source + member->offset;
}

static int read_member(void *place, enum member_shape shape, const struct node *node,
		       struct error *err)
{
	static const enum node_kind kinds[] = { NODE_SCALAR, NODE_LIST, NODE_MAP };
	struct text_map *map = place;

	if (node_expect(node, kinds[shape], err) < 0)
		return -1;
	if (shape == SHAPE_TEXT)
		*(char **)place = xstrdup(node->text);
	for (size_t i = 0; i < node->count; i++) {
		if (node_expect(&node->items[i], NODE_SCALAR, err) < 0)
			return -1;
		if (shape == SHAPE_MAP)
			strlist_add(&map->keys, node->items[i].key);
		strlist_add(shape == SHAPE_MAP ? &map->values : place, node->items[i].text);
	}
	return 0;
}

static int check_endpoints(struct login_source *source, const struct node *list, struct error *err)
{
	for (size_t i = 0; i < source->endpoints.count; i++) {
		const char *text = source->endpoints.items[i];
		scoped_free char *host = xstrndup(text, strcspn(text, "/"));
		struct endpoint endpoint;

		if (!strchr(text, '/') || strstr(text, "//") || strchr(text, '?') ||
		    endpoint_parse(&endpoint, host, false, err) < 0)
			return node_error(&list->items[i], err,
					  "'%s' is not an endpoint; write a host and a path, like "
					  "auth.example.org/oauth/token",
					  text);
		strlist_add_once(&source->hosts, host);
	}
	return 0;
}

static int check_file(const char *path, const struct node *node, struct error *err)
{
	return !path || (text_starts(path, "~/") && path_is_plain(path + 2))
		       ? 0
		       : node_error(node, err,
				    "'%s' must name a file in the home directory, like "
				    "~/.example/auth.json",
				    path);
}

static int check_settings(const struct node *map, struct error *err)
{
	for (size_t i = 0; map && i < map->count; i++) {
		scoped_json *json = json_loads(map->items[i].text, 0, NULL);

		if (!json_is_object(json))
			return node_error(&map->items[i], err, "the value is not a JSON object");
		if (check_file(map->items[i].key, &map->items[i], err) < 0)
			return -1;
	}
	return 0;
}

static int read_login(struct login_source *source, const struct node *node, struct error *err)
{
	const char *keys[ARRAY_SIZE(members) + 1] = { 0 };
	scoped_strlist checked = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		keys[i] = members[i].key;
	if (node_expect_keys(node, keys, err) < 0)
		return -1;
	for (const struct member *member = members; member < members + ARRAY_SIZE(members);
	     member++)
		if (node_get(node, member->key) &&
		    read_member(member_of(source, member), member->shape,
				node_get(node, member->key), err) < 0)
			return -1;
	if (!source->name || !*source->name)
		return node_error(node, err, "a login needs a 'name'");
	if (source->fields.keys.count && !source->file)
		return node_error(node, err, "'fields' needs the 'file' that has them");
	if (check_variable(node_get(node, "variable"), err) < 0)
		return -1;
	for (size_t i = 0; i < source->backups.count; i++)
		if (check_file(source->backups.items[i], node_get(node, "backups"), err) < 0)
			return -1;
	if (hosts_read(&checked, node_get(node, "hosts"), true, err) < 0 ||
	    check_file(source->file, node_get(node, "file"), err) < 0 ||
	    check_settings(node_get(node, "settings"), err) < 0)
		return -1;
	return check_endpoints(source, node_get(node, "endpoints"), err);
}

static void free_member(void *place, enum member_shape shape)
{
	if (shape == SHAPE_TEXT)
		free(*(char **)place);
	else
		strlist_free(place);
	if (shape == SHAPE_MAP)
		strlist_free(&((struct text_map *)place)->values);
}

static void merge_member(void *to, const void *from, enum member_shape shape)
{
	const struct strlist *list = from;

	if (shape == SHAPE_TEXT && *(char *const *)from) {
		free_member(to, shape);
		*(char **)to = xstrdup(*(char *const *)from);
	} else if (shape == SHAPE_MAP && list->count) {
		free_member(to, shape);
		strlist_extend(to, list);
		strlist_extend(&((struct text_map *)to)->values,
			       &((const struct text_map *)from)->values);
	} else if (shape == SHAPE_LIST) {
		merge_list(to, list);
	}
}

/* For two logins with the same name, lists are merged and other keys come from `from`. */
static void merge_login(struct login_sources *sources, const struct login_source *from)
{
	const struct login_source *to = login_sources_find(sources, from->name);

	to = to ? to : array_push(sources->items, sources->count);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		merge_member(member_of(to, &members[i]), member_of(from, &members[i]),
			     members[i].shape);
}

const struct login_source *login_sources_find(const struct login_sources *sources, const char *name)
{
	for (size_t i = 0; i < sources->count; i++)
		if (text_equal(sources->items[i].name, name))
			return &sources->items[i];
	return NULL;
}

bool login_source_has_endpoint(const struct login_source *source, const char *host, int port,
			       const char *target)
{
	scoped_buffer decoded = { 0 };
	scoped_free char *path = NULL;

	buffer_add_byte(&decoded, '/');
	decode_percent(&decoded, target, strcspn(target, "?#;"));
	path = path_normalise(decoded.data);
	for (size_t i = 0; i < source->endpoints.count; i++) {
		const char *text = source->endpoints.items[i], *slash = strchr(text, '/');
		scoped_free char *its_host = xstrndup(text, (size_t)(slash - text)),
				 *its_path = path_normalise(slash);

		if (strcasecmp(its_path, path) == 0 &&
		    hosts_match(&(struct strlist){ &its_host, 1 }, host, port))
			return true;
	}
	return false;
}

bool login_is_discovered(const struct login_sources *sources, const char *login)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->items[i].urls.count && path_beneath(login, sources->items[i].name))
			return true;
	return false;
}

const struct login_source *login_of_any_server(const struct login_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->items[i].urls.count && !sources->items[i].endpoints.count)
			return &sources->items[i];
	return NULL;
}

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
	    (refresh && read_refresh(&source->refresh_s, refresh, err) < 0) ||
	    check_variable(node_get(node, "env"), err) < 0)
		return -1;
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
			  *logins = node_get(profile, "logins"),
			  *list = node_get(profile, "credentials");

	if (hosts_read(&keys->inspect, node_get(network, "inspect"), false, err) < 0 ||
	    read_ports(&keys->forward, node_get(network, "forward"), err) < 0 ||
	    read_ports(&keys->publish, node_get(network, "publish"), err) < 0 ||
	    (logins && node_expect(logins, NODE_LIST, err) < 0) ||
	    (list && node_expect(list, NODE_LIST, err) < 0))
		return -1;
	for (size_t i = 0; logins && i < logins->count; i++)
		if (read_login(array_push(keys->logins.items, keys->logins.count),
			       &logins->items[i], err) < 0)
			return -1;
	for (size_t i = 0; list && i < list->count; i++)
		if (read_credential(array_push(keys->credentials, keys->credential_count),
				    &list->items[i], err) < 0)
			return -1;
	return 0;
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
	for (size_t i = 0; i < higher->logins.count; i++)
		merge_login(&keys->logins, &higher->logins.items[i]);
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
	for (size_t i = 0; i < keys->logins.count; i++) {
		json_t *item = json_object();

		field_set_text(item, "name", keys->logins.items[i].name);
		field_set_text(item, "file", keys->logins.items[i].file);
		field_set_list(item, "hosts", &keys->logins.items[i].hosts);
		json_array_append_new(field_child(profile, "logins", json_array), item);
	}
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
		json_array_append_new(field_child(profile, "credentials", json_array), item);
	}
}

void gateway_keys_free(struct gateway_keys *keys)
{
	for (size_t i = 0; i < keys->logins.count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(members); j++)
			free_member(member_of(&keys->logins.items[i], &members[j]),
				    members[j].shape);
	free(keys->logins.items);
	strlist_free(&keys->inspect);
	strlist_free(&keys->forward);
	strlist_free(&keys->publish);
	strlist_free(&keys->cleartext);
	while (keys->credential_count)
		source_free(&keys->credentials[--keys->credential_count]);
	free(keys->credentials);
	*keys = (struct gateway_keys){ 0 };
}

bool ports_have(const struct strlist *ports, int port)
{
	for (size_t i = 0; i < ports->count; i++)
		if (strtol(ports->items[i], NULL, 10) == port)
			return true;
	return false;
}
