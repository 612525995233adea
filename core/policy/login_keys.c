#include "core/policy/login_keys.h"

#include <strings.h>

#include "core/policy/keys.h"
#include "core/util/encoding.h"
#include "core/util/path.h"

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

static int read_source(struct login_source *source, const struct node *node, struct error *err)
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
	if (source->variable && !text_is_variable(source->variable, ""))
		return node_error(
			node_get(node, "variable"), err,
			"'%s' is not the name of a variable; write it as in API_KEY, with no $",
			source->variable);
	for (size_t i = 0; i < source->backups.count; i++)
		if (check_file(source->backups.items[i], node_get(node, "backups"), err) < 0)
			return -1;
	if (hosts_read(&checked, node_get(node, "hosts"), true, err) < 0 ||
	    check_file(source->file, node_get(node, "file"), err) < 0 ||
	    check_settings(node_get(node, "settings"), err) < 0)
		return -1;
	return check_endpoints(source, node_get(node, "endpoints"), err);
}

int login_sources_read(struct login_sources *sources, const struct node *list, struct error *err)
{
	if (list && node_expect(list, NODE_LIST, err) < 0)
		return -1;
	for (size_t i = 0; list && i < list->count; i++)
		if (read_source(array_push(sources->items, sources->count), &list->items[i], err) <
		    0)
			return -1;
	return 0;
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
	}
	for (size_t i = 0; shape == SHAPE_LIST && i < list->count; i++)
		strlist_add_once(to, list->items[i]);
}

void login_sources_merge(struct login_sources *sources, const struct login_sources *higher)
{
	for (size_t i = 0; i < higher->count; i++) {
		const struct login_source *from = &higher->items[i],
					  *to = login_sources_find(sources, from->name);

		to = to ? to : array_push(sources->items, sources->count);
		for (size_t j = 0; j < ARRAY_SIZE(members); j++)
			merge_member(member_of(to, &members[j]), member_of(from, &members[j]),
				     members[j].shape);
	}
}

void login_sources_to_json(const struct login_sources *sources, json_t *profile)
{
	for (size_t i = 0; i < sources->count; i++) {
		json_t *item = json_object();

		field_set_text(item, "name", sources->items[i].name);
		field_set_text(item, "file", sources->items[i].file);
		field_set_list(item, "hosts", &sources->items[i].hosts);
		json_array_append_new(field_child(profile, "logins", json_array), item);
	}
}

void login_sources_free(struct login_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(members); j++)
			free_member(member_of(&sources->items[i], &members[j]), members[j].shape);
	free(sources->items);
	*sources = (struct login_sources){ 0 };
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
