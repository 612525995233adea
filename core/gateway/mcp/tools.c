#include "core/gateway/mcp/tools.h"

#include "core/jsonschema/validator.h"
#include "core/net/mcp_protocol.h"

#define TOOLS_MAX 16384
#define TOOLS_BYTES_MAX (2 * MCP_BODY_MAX)
#define NAME_COMPARISONS_MAX (1 << 20)

static size_t tool_bytes(const struct mcp_tool *tool)
{
	return tool && tool->definition ? strlen(tool->definition) : 0;
}

static void tool_free(void *value)
{
	struct mcp_tool *tool = value;

	if (!tool)
		return;
	free(tool->definition);
	json_decref(tool->input_schema);
	jsonschema_free(tool->schema);
	free(tool->uncheckable);
	free(tool);
}

void mcp_tools_free(struct mcp_tools *self)
{
	table_free(&self->by_name, tool_free);
	self->bytes = 0;
}

void mcp_tools_add(struct mcp_tools *self, const char *name, const json_t *definition)
{
	scoped_free char *text = json_dumps(definition, JSON_COMPACT | JSON_SORT_KEYS);
	const size_t length = strlen(text);
	const struct digest digest = hash_bytes(text, length);
	struct mcp_tool *old, *tool;

	/* A tool that is forgotten is fetched again when it is called. */
	if (self->by_name.count >= TOOLS_MAX || self->bytes > TOOLS_BYTES_MAX)
		mcp_tools_free(self);
	old = table_get(&self->by_name, name);
	if (old && text_equal(old->digest.hex, digest.hex)) {
		old->is_ambiguous &= old->listing == self->listing;
		old->listing = self->listing;
		return;
	}
	tool = xcalloc(1, sizeof(*tool));
	tool->definition = length <= MCP_DEFINITION_MAX ? xstrdup(text) : NULL;
	tool->digest = digest;
	tool->listing = self->listing;
	tool->is_ambiguous = old && old->listing == self->listing;
	self->bytes = self->bytes + tool_bytes(tool) - tool_bytes(old);
	tool_free(table_put(&self->by_name, name, tool));
}

struct mcp_tool *mcp_tools_find(const struct mcp_tools *self, const char *name, bool accepts_stale)
{
	struct mcp_tool *tool = table_get(&self->by_name, name);

	return tool && (accepts_stale || tool->listing > self->stale_until) ? tool : NULL;
}

const char *mcp_tools_find_similar(const struct mcp_tools *self, struct json_span name)
{
	table_foreach(entry, &self->by_name)
		if (json_span_is_folded(name, entry->key) && !json_span_is(name, entry->key))
			return entry->key;
	return NULL;
}

static void compile(struct mcp_tool *tool)
{
	const struct json_span definition = { tool->definition, strlen(tool->definition) };
	struct error err;

	tool->input_schema = json_span_load(json_span_member(definition, "inputSchema"));
	if (tool->input_schema)
		tool->schema = jsonschema_compile(tool->input_schema, &err);
	else
		error_describe(&err, 0, "the tool has no inputSchema");
	if (!tool->schema)
		tool->uncheckable = xstrdup(err.message);
}

static int check_undeclared_name(struct json_span name, json_t *declared, struct error *err)
{
	const json_t *value;
	const char *key;

	json_object_foreach(declared, key, value) {
		if (json_span_is_folded(name, key))
			return error_set(err, "the argument \"%s\" is written in another case",
					 key);
	}
	return 0;
}

/*
 * A server in Go takes "Path" for "path", although no rule or schema for "path" has seen it. Names
 * that the schema itself tells apart are fine.
 */
static int check_names(struct json_span arguments, json_t *declared, struct error *err)
{
	struct json_cursor member = json_span_enter(arguments);
	scoped_buffer undeclared = { 0 }, scratch = { 0 };
	struct json_span whole;
	size_t comparisons = 0;

	while (json_cursor_next(&member)) {
		const struct json_text name = json_span_text(member.key, &scratch);

		if (name.length && memchr(name.data, 0, name.length))
			return error_set(err, "the name of an argument has a NUL");
		if (json_object_getn(declared, name.data, name.length))
			continue;
		comparisons += json_object_size(declared);
		if (comparisons > NAME_COMPARISONS_MAX)
			return error_set(err, "too many arguments are not in the tool's schema");
		if (check_undeclared_name(member.key, declared, err) < 0)
			return -1;
		buffer_add_byte(&undeclared, undeclared.length ? ',' : '{');
		buffer_add(&undeclared, member.key.data, member.key.length);
		buffer_add_text(&undeclared, ":0");
	}
	if (!undeclared.length)
		return 0;
	buffer_add_byte(&undeclared, '}');
	if (json_scan(undeclared.data, undeclared.length, JSON_KEYS_FOLDED, &whole, err))
		return error_set(err, "the names of two arguments differ only in case");
	return 0;
}

int mcp_tool_check(struct mcp_tool *tool, struct json_span text, const json_t *arguments,
		   struct error *err)
{
	if (!tool)
		return check_names(text, NULL, err);
	if (tool->is_ambiguous)
		return error_set(err, "the server lists two different tools of this name");
	if (!tool->definition)
		return error_set(err, "the tool's definition is longer than %d KiB",
				 MCP_DEFINITION_MAX >> 10);
	if (!tool->schema && !tool->uncheckable)
		compile(tool);
	if (check_names(text, json_object_get(tool->input_schema, "properties"), err) < 0)
		return -1;
	if (tool->schema && jsonschema_validate(tool->schema, arguments, err) != JSONSCHEMA_VALID)
		return error_wrap(err, "the arguments do not match the tool's schema");
	return 0;
}
