#include "core/policy/gateway_keys.h"

#include <strings.h>

#include "core/util/encoding.h"
#include "core/util/path.h"
#include "core/util/units.h"

#define REFRESH_MAX_S (INT32_MAX / 1000)

SCHEMA_DEFINE(credential_source, CREDENTIAL_SOURCE_FIELDS)

/* A field of a login is text, a list, or a text_map, which has the type SCHEMA_STRUCT here. */
#define FIELD(kind, member)                                                                        \
	{                                                                                          \
		SCHEMA_##kind, #member, .offset = offsetof(struct login_source, member)            \
	}

static const struct schema_field login_fields[] = {
	FIELD(TEXT, name),	   FIELD(TEXT, file),
	FIELD(TEXT, each),	   FIELD(TEXT, variable),
	FIELD(TEXTS, backups),	   FIELD(TEXTS, hosts),
	FIELD(TEXTS, endpoints),   FIELD(TEXTS, urls),
	FIELD(TEXTS, expects),	   FIELD(STRUCT, fields),
	FIELD(STRUCT, when),	   FIELD(STRUCT, settings),
	FIELD(TEXTS, settings_if), FIELD(TEXTS, settings_unless),
};
static const struct schema login_schema = { sizeof(struct login_source), ARRAY_SIZE(login_fields),
					    login_fields };

/* The hosts that get a secret must be specific. `list` may be NULL. */
static int check_hosts(const struct node *list, struct error *err)
{
	for (size_t i = 0; list && i < list->count; i++) {
		const struct node *item = &list->items[i];
		struct endpoint at;

		if (endpoint_parse(&at, item->text, true, err) < 0)
			return error_wrap(err, "%s:%d", item->file, item->line);
		if (strpbrk(at.host, "*?") &&
		    (!text_starts(at.host, "*.") || strpbrk(at.host + 1, "*?") ||
		     !strchr(at.host + 2, '.')))
			return node_error(item, err,
					  "'%s' would give the credential to strangers; name a "
					  "host, or *.example.org",
					  item->text);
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

static void *member_of(const void *record, const struct schema_field *field)
{
	return (char *)record + field->offset;
}

/* The only number is a time in seconds. */
static int read_field(void *place, enum schema_type type, const struct node *node,
		      struct error *err)
{
	struct text_map *map = place;
	uint64_t seconds;

	if (node_expect(node,
			type == SCHEMA_TEXTS	? NODE_LIST
			: type == SCHEMA_STRUCT ? NODE_MAP
						: NODE_SCALAR,
			err) < 0)
		return -1;
	if (type == SCHEMA_TEXT)
		*(char **)place = xstrdup(node->text);
	if (type == SCHEMA_INT) {
		if (units_parse_time(node->text, &seconds, err) < 0)
			return error_wrap(err, "%s:%d", node->file, node->line);
		*(int *)place = (int)MIN(seconds, REFRESH_MAX_S);
	}
	for (size_t i = 0; i < node->count; i++) {
		if (node_expect(&node->items[i], NODE_SCALAR, err) < 0)
			return -1;
		if (type == SCHEMA_STRUCT)
			strlist_add(&map->keys, node->items[i].key);
		strlist_add(type == SCHEMA_STRUCT ? &map->values : place, node->items[i].text);
	}
	return 0;
}

/* Reads a credential or a login. `keys` are those of the schema that a profile may set. */
static int read_record(void *record, const struct schema *schema, const char *const *keys,
		       const struct node *map, struct error *err)
{
	if (node_expect_keys(map, keys, err) < 0)
		return -1;
	for (size_t i = 0; i < map->count; i++) {
		const struct schema_field *field = schema_find(schema, map->items[i].key);

		if (read_field(member_of(record, field), field->type, &map->items[i], err) < 0)
			return -1;
	}
	return check_hosts(node_get(map, "hosts"), err);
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
	const char *keys[ARRAY_SIZE(login_fields) + 1] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(login_fields); i++)
		keys[i] = login_fields[i].name;
	if (read_record(source, &login_schema, keys, node, err) < 0)
		return -1;
	if (!source->name || !*source->name)
		return node_error(node, err, "a login needs a 'name'");
	if (source->fields.keys.count && !source->file)
		return node_error(node, err, "a login with 'fields' needs a 'file'");
	if (check_variable(node_get(node, "variable"), err) < 0)
		return -1;
	for (size_t i = 0; i < source->backups.count; i++)
		if (check_file(source->backups.items[i], node_get(node, "backups"), err) < 0)
			return -1;
	if (check_file(source->file, node_get(node, "file"), err) < 0 ||
	    check_settings(node_get(node, "settings"), err) < 0)
		return -1;
	return check_endpoints(source, node_get(node, "endpoints"), err);
}

static void free_member(void *place, enum schema_type type)
{
	if (type == SCHEMA_TEXT)
		free(*(char **)place);
	else
		strlist_free(place);
	if (type == SCHEMA_STRUCT)
		strlist_free(&((struct text_map *)place)->values);
}

/* For two logins with the same name, lists are merged and other keys come from `higher`. */
static void merge_login(struct login_sources *sources, const struct login_source *higher)
{
	const struct login_source *login = login_sources_find(sources, higher->name)
						   ?: array_push(sources->items, sources->count);

	array_foreach(const struct schema_field, field, login_fields, ARRAY_SIZE(login_fields)) {
		void *to = member_of(login, field), *from = member_of(higher, field);
		struct text_map *to_map = to, *from_map = from;

		if (field->type == SCHEMA_TEXTS) {
			merge_list(to, from);
		} else if (field->type == SCHEMA_TEXT && *(char **)from) {
			schema_set_text(to, *(char **)from);
		} else if (field->type == SCHEMA_STRUCT && from_map->keys.count) {
			free_member(to, field->type);
			strlist_extend(&to_map->keys, &from_map->keys);
			strlist_extend(&to_map->values, &from_map->values);
		}
	}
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

static int read_credential(struct credential_source *source, const struct node *node,
			   struct error *err)
{
	static const char *const keys[] = { "env", "file", "command", "refresh", "hosts", NULL };
	const struct node *refresh = node_get(node, "refresh");

	source->refresh_s = CREDENTIAL_REFRESH_S;
	if (read_record(source, credential_source_schema(), keys, node, err) < 0 ||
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
	const struct node *logins = node_get(profile, "logins"),
			  *list = node_get(profile, "credentials");

	if ((logins && node_expect(logins, NODE_LIST, err) < 0) ||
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
	schema_free(credential_source_schema(), to);
	schema_copy(credential_source_schema(), to, from);
	return to;
}

void gateway_keys_merge(struct gateway_keys *keys, const struct gateway_keys *higher)
{
	for (size_t i = 0; i < higher->logins.count; i++)
		merge_login(&keys->logins, &higher->logins.items[i]);
	merge_list(&keys->cleartext, &higher->cleartext);
	for (size_t i = 0; i < higher->credential_count; i++)
		gateway_keys_put(keys, &higher->credentials[i]);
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
		for (size_t j = 0; j < ARRAY_SIZE(login_fields); j++)
			free_member(member_of(&keys->logins.items[i], &login_fields[j]),
				    login_fields[j].type);
	free(keys->logins.items);
	strlist_free(&keys->inspect);
	strlist_free(&keys->forward);
	strlist_free(&keys->publish);
	free(keys->mappings);
	strlist_free(&keys->cleartext);
	while (keys->credential_count)
		schema_free(credential_source_schema(),
			    &keys->credentials[--keys->credential_count]);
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
