#include "core/net/mcp_servers.h"

#include <ctype.h>

#include "core/policy/host.h"
#include "core/util/encoding.h"
#include "core/util/path.h"

const char *const mcp_server_kind_names[] = { "stdio", "http", NULL };
const char *const mcp_server_origin_names[] = { "jail", "project", "user", NULL };

SCHEMA_DEFINE(mcp_server, MCP_SERVER_FIELDS)

/* How well a server fits. An earlier member counts for more than all later ones. */
struct fit {
	size_t is_same_path, variables, is_users, length;
};

bool mcp_text_matches(const char *pattern, const char *text)
{
	size_t length = strcspn(pattern, MCP_ANY), left = strlen(text);

	if (!pattern[length])
		return text_equal(pattern, text);
	if (strncmp(pattern, text, length) != 0)
		return false;
	for (const char *end = text + left;;) {
		text += length;
		pattern += length + 1;
		length = strcspn(pattern, MCP_ANY);
		if (!pattern[length])
			return text_ends(text, pattern);
		text = memmem(text, (size_t)(end - text), pattern, length);
		if (!text)
			return false;
	}
}

static bool fits_better(struct fit a, struct fit b)
{
	if (a.is_same_path != b.is_same_path)
		return a.is_same_path;
	if (a.variables != b.variables)
		return a.variables > b.variables;
	return a.is_users != b.is_users ? a.is_users : a.length > b.length;
}

static size_t count_variables(const struct mcp_server *server, const struct strlist *environment)
{
	size_t count = 0;

	for (size_t i = 0; i < server->variables.count; i++)
		for (size_t j = 0; j < environment->count; j++)
			count +=
				mcp_text_matches(server->variables.items[i], environment->items[j]);
	return count;
}

/* The length is zero if it does not fit. */
static struct fit fit_process(const struct mcp_server *server, const struct strlist *argv,
			      const struct strlist *environment)
{
	const struct strlist *words = &server->words;
	struct fit fit = { .is_users = server->origin == MCP_FROM_USER, .length = 1 };

	if (!argv->count || words->count != argv->count ||
	    !mcp_text_matches(path_base(*words->items), path_base(*argv->items)))
		return (struct fit){ 0 };
	for (size_t i = 1; i < words->count; i++) {
		if (!mcp_text_matches(words->items[i], argv->items[i]))
			return (struct fit){ 0 };
		fit.length += strlen(words->items[i]);
	}
	fit.is_same_path = mcp_text_matches(*words->items, *argv->items);
	/* Only its path tells /opt/server/run.sh from a project's own script. */
	if (words->count == 1 && **words->items == '/' && !fit.is_same_path)
		return (struct fit){ 0 };
	fit.variables = count_variables(server, environment);
	return fit;
}

int mcp_servers_find_process(const struct mcp_server_list *list, const struct strlist *argv,
			     const struct strlist *environment, bool is_added)
{
	struct fit best = { 0 };
	int index = -1;

	for (size_t i = 0; i < list->count; i++) {
		const struct fit fit = fit_process(&list->items[i], argv, environment);

		if (list->items[i].is_added == is_added && fits_better(fit, best)) {
			best = fit;
			index = (int)i;
		}
	}
	return index;
}

/* Many web servers take all of these spellings for the same path. */
static char *plain_path(const char *target)
{
	scoped_buffer path = { 0 };

	buffer_add_byte(&path, '/');
	decode_percent(&path, target, strcspn(target, "?#"));
	for (size_t i = 0; i < path.length; i++)
		path.data[i] = (char)tolower((unsigned char)path.data[i]);
	return path_normalise(buffer_text(&path));
}

static bool has_path(const struct mcp_server *server, const char *target)
{
	scoped_free char *pattern = plain_path(server->path), *path = plain_path(target);

	return mcp_text_matches(pattern, path);
}

static bool is_at(const struct mcp_server *server, const char *host, int port)
{
	return server->kind == MCP_SERVER_HTTP && server->port == port &&
	       (text_equal(server->host, host) ||
		(host_is_loopback(server->host) && host_is_loopback(host)));
}

int mcp_servers_find_url(const struct mcp_server_list *list, const char *host, int port,
			 const char *target)
{
	struct fit best = { 0 };
	bool are_all_added = true;
	int index = -1;

	array_foreach(const struct mcp_server, server, list->items, list->count)
		are_all_added &= server->is_added || !is_at(server, host, port);
	for (size_t i = 0; i < list->count; i++) {
		const struct mcp_server *server = &list->items[i];
		struct fit fit = { .is_users = server->origin == MCP_FROM_USER };

		if (!is_at(server, host, port) || server->is_added != are_all_added ||
		    (target && !has_path(server, target)))
			continue;
		fit.length = strlen(server->path) + 1;
		if (fits_better(fit, best)) {
			best = fit;
			index = (int)i;
		}
	}
	return index;
}

bool mcp_servers_add(struct mcp_server_list *list, const struct mcp_server *server)
{
	if (list->count >= MCP_SERVERS_MAX)
		return false;
	schema_copy(mcp_server_schema(), array_push(list->items, list->count), server);
	return true;
}

void mcp_servers_free(struct mcp_server_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		schema_free(mcp_server_schema(), &list->items[i]);
	free(list->items);
	*list = (struct mcp_server_list){ 0 };
}
