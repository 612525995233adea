#include "core/setup/server_entry.h"

#include <ctype.h>

#include "core/setup/server_fields.h"
#include "core/setup/server_secrets.h"
#include "core/util/path.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_/"
#define SUFFIX_LENGTH 6
#define ENTRY_BYTES_MAX (256 << 10)

/* Some clients fill in the variables in an entry, and others pass them on as they are. */
enum spelling { AS_WRITTEN, EXPANDED };

const char *server_entry_variable(char *const *environment, const char *name)
{
	const char *value = NULL;

	for (; environment && *environment; environment++)
		if (text_starts(*environment, name) && (*environment)[strlen(name)] == '=')
			value = *environment + strlen(name) + 1;
	return value;
}

static json_t *field_of(const struct server_entry *self, enum server_field role)
{
	return server_field(self->config->policy, self->value, role);
}

/* Returns the value that the assistant would fill in, to free, or NULL if it is not known. */
static char *value_of(const struct server_entry *self, const char *name)
{
	static const char *const plugin[] = { "CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath",
					      NULL };
	static const char *const project[] = { "CLAUDE_PROJECT_DIR", "workspacePath", NULL };
	const char *value = server_entry_variable(self->jail->environment.items, name);

	if (text_index(plugin, name) >= 0) {
		scoped_free char *directory = path_parent(self->file);

		return text_ends(directory, "-plugin") && *path_base(directory) == '.'
			       ? path_parent(directory)
			       : xstrdup(directory);
	}
	if (text_index(project, name) >= 0)
		return xstrdup(self->config->cwd);
	if (text_equal(name, "/") || text_equal(name, "pathSeparator"))
		return xstrdup("/");
	/* The jail's copy of the user's URL has the host's variables filled in. */
	if (!value && self->origin == MCP_FROM_USER && field_of(self, SERVER_URL))
		value = getenv(name);
	return xstrdup_or_null(value);
}

/* Appends the value of the reference at `at`, and returns what follows. Otherwise NULL. */
static const char *add_reference(const struct server_entry *self, struct buffer *out,
				 const char *at)
{
	const char *start = text_starts(at, "${")		      ? at + strlen("${")
			    : text_starts(at, "{env:")		      ? at + strlen("{env:")
			    : text_starts(at, "{file:") || *at == '$' ? at + 1
								      : NULL;
	const bool is_bare = *at == '$' && at[1] != '{';
	const char *rest = start ? start + strspn(start, NAME_LETTERS) : NULL;
	const char *end = !rest ? NULL : is_bare ? start + strcspn(start, "/") : strchr(rest, '}');
	scoped_free char *name = NULL, *value = NULL;

	if (!end)
		return NULL;
	if (is_bare)
		rest = end = MIN(rest, end);
	name = xstrndup(start, (size_t)(rest - start));
	value = value_of(self, name);
	if (is_bare && !value)
		return NULL;
	if (!value && text_starts(rest, ":-"))
		buffer_add(out, rest + 2, (size_t)(end - rest - 2));
	else
		buffer_add_text(out, value ?: MCP_ANY);
	return end + !is_bare;
}

/* Appends each string in a value, as the jail will see it but without placeholders. */
static void add_texts(const struct server_entry *self, const json_t *value, enum spelling spelling,
		      json_t *out)
{
	const char *at = json_string_value(value);
	scoped_free char *text = NULL;
	struct buffer filled = { 0 };

	for (size_t i = 0; i < json_array_size(value); i++)
		add_texts(self, json_array_get(value, i), spelling, out);
	if (!at)
		return;
	while (*at) {
		const char *next = spelling == EXPANDED ? add_reference(self, &filled, at) : NULL;

		if (!next)
			buffer_add(&filled, at, 1);
		at = next ?: at + 1;
	}
	text = buffer_take(&filled);
	for (size_t i = 0; i < self->jail->placeholders.count; i++)
		if (*self->jail->placeholders.items[i])
			text_replace(&text, self->jail->placeholders.items[i], MCP_ANY);
	json_array_append_new(out, json_string_nocheck(text));
}

/* Adds the URL, or else the command and its arguments, with MCP_ANY for each secret. */
static void list_words(const struct server_entry *self, enum spelling spelling, struct strlist *out)
{
	const json_t *url = field_of(self, SERVER_URL);
	scoped_json *words = json_array();

	add_texts(self, json_is_string(url) ? url : field_of(self, SERVER_COMMAND), spelling,
		  words);
	if (!json_is_string(url) && json_array_size(words))
		add_texts(self, field_of(self, SERVER_ARGUMENTS), spelling, words);
	server_mask(self->config, "", words, MCP_ANY);
	for (size_t i = 0; i < json_array_size(words); i++)
		strlist_add(out, json_string_value(json_array_get(words, i)));
}

static void list_variables(const struct server_entry *self, struct strlist *out)
{
	const char *name;
	json_t *value;

	json_object_foreach(field_of(self, SERVER_ENV), name, value) {
		scoped_json *texts = json_array();

		add_texts(self, value, EXPANDED, texts);
		if (json_array_size(texts) != 1)
			continue;
		server_mask(self->config, name, json_array_get(texts, 0), MCP_ANY);
		strlist_adopt(
			out, xasprintf("%s=%s", name, json_string_value(json_array_get(texts, 0))));
	}
}

/* A repository's server never shares the identity, and so the name, of one of the user's. */
static struct digest identity_of(const struct server_entry *self, const struct strlist *words)
{
	struct hasher *hasher = hasher_new();

	hasher_add_text(hasher, self->origin == MCP_FROM_PROJECT ? "project" : "user");
	hasher_add_text(hasher, self->key);
	for (size_t i = 0; i < words->count; i++)
		hasher_add_text(hasher, words->items[i]);
	return hasher_finish(hasher);
}

static bool covers(const struct mcp_server *known, const struct mcp_server *server)
{
	if ((known->is_added && !server->is_added) || !text_equal(known->key, server->key) ||
	    known->words.count != server->words.count || !text_equal(known->host, server->host) ||
	    known->port != server->port || !mcp_text_matches(known->path, server->path))
		return false;
	for (size_t i = 0; i < known->words.count; i++)
		if (!mcp_text_matches(known->words.items[i], server->words.items[i]))
			return false;
	/* A repository's variables can make the user's command do something else. */
	for (size_t i = 0; server->origin == MCP_FROM_PROJECT && i < server->variables.count; i++)
		if (!strlist_has(&known->variables, server->variables.items[i]))
			return false;
	return true;
}

/* A key loses what has a meaning in a rule, so that it cannot imitate another server's name. */
static char *choose_name(const struct mcp_server_list *list, const struct mcp_server *server,
			 struct strlist *notices)
{
	scoped_free char *plain =
		xstrndup(*server->key ? server->key : "_", MCP_SERVER_NAME_MAX - SUFFIX_LENGTH - 1);
	const struct mcp_server *holder = NULL;
	char *name;

	for (char *at = plain; *at; at++)
		if (iscntrl((unsigned char)*at) || strchr("/@*?[]\\", *at))
			*at = '_';
	array_foreach(const struct mcp_server, known, list->items, list->count) {
		if (text_equal(known->identity, server->identity))
			return xstrdup(known->name);
		if (text_equal(known->name, plain))
			holder = known;
	}
	if (!holder)
		return xstrdup(plain);
	name = xasprintf("%s@%.*s", plain, SUFFIX_LENGTH, server->identity);
	strlist_adopt(notices, xasprintf("the MCP server %s of %s is called %s in rules, because "
					 "%s has another of that name",
					 plain, server->file, name, holder->file));
	return name;
}

static void add_server(struct mcp_server_list *list, struct mcp_server server,
		       struct strlist *notices)
{
	scoped_free char *name = NULL;

	array_foreach(const struct mcp_server, known, list->items, list->count)
		if (covers(known, &server))
			return;
	if (list->count == MCP_SERVERS_MAX) {
		scoped_free char *notice =
			xasprintf("calls to some MCP servers of %s are not checked, because a run "
				  "can have only %d servers; remove those that you do not need",
				  server.file, MCP_SERVERS_MAX);

		strlist_add_once(notices, notice);
		return;
	}
	name = choose_name(list, &server, notices);
	server.name = name;
	mcp_servers_add(list, &server);
}

static void add_remote(struct mcp_server_list *list, struct mcp_server server, const char *url,
		       struct strlist *notices)
{
	const struct server_address address = server_address_of(url);
	scoped_free char *path = NULL;

	if (!*address.at.host)
		return;
	url = strstr(url, "://") + strlen("://");
	url += strcspn(url, "/?#");
	path = xstrndup(url, strcspn(url, "?#"));
	server.kind = MCP_SERVER_HTTP;
	server.is_cleartext = address.is_cleartext;
	server.host = address.at.host;
	server.port = address.at.port;
	server.path = *path ? path : "/";
	add_server(list, server, notices);
}

static bool has_unknown_variable(const struct server_entry *self, const char *word)
{
	scoped_free char *name =
		config_substitution(word, "${") ?: config_substitution(word, "{env:");

	return name && !server_entry_variable(self->jail->environment.items, name);
}

/* If an unknown variable is its only operand, `python3 -m ${MODULE}` would fit every module. */
static bool is_too_wide(const struct server_entry *self, const struct strlist *written,
			const struct strlist *words)
{
	static const char *const verbs[] = { "run", "exec", "tool", "x", "dlx", NULL };
	bool has_unknown = false;

	if (text_equal(*words->items, MCP_ANY))
		return true;
	for (size_t i = 1; i < MIN(words->count, written->count); i++) {
		const char *word = words->items[i];

		if (text_equal(word, MCP_ANY))
			has_unknown |= has_unknown_variable(self, written->items[i]);
		else if (*word != '-' && text_index(verbs, word) < 0)
			return false;
	}
	return has_unknown;
}

void server_entry_add(const struct server_entry *self, struct mcp_server_list *list,
		      struct strlist *notices)
{
	scoped_strlist written = { 0 }, expanded = { 0 }, variables = { 0 };
	struct digest identity;
	struct mcp_server server = { .key = self->key,
				     .file = self->file,
				     .origin = self->origin,
				     .is_added = self->is_added,
				     .host = "",
				     .path = "" };

	if (json_dumpb(self->value, NULL, 0, 0) > ENTRY_BYTES_MAX) {
		strlist_adopt(notices, xasprintf("calls to an MCP server of %s are not checked, "
						 "because its entry has over %d KiB; shorten it",
						 self->file, ENTRY_BYTES_MAX >> 10));
		return;
	}
	list_words(self, AS_WRITTEN, &written);
	if (!written.count || !**written.items)
		return;
	list_words(self, EXPANDED, &expanded);
	if (!expanded.items)
		return;
	identity = identity_of(self, &written);
	server.identity = identity.hex;
	if (json_is_string(field_of(self, SERVER_URL))) {
		add_remote(list, server, *expanded.items, notices);
		return;
	}
	list_variables(self, &variables);
	server.variables = variables;
	server.words = expanded;
	if (!is_too_wide(self, &written, &expanded))
		add_server(list, server, notices);
	server.words = written;
	if (!text_equal(*written.items, MCP_ANY))
		add_server(list, server, notices);
}
