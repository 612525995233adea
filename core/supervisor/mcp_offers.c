#include "core/supervisor/mcp_offers.h"

#include <stdio.h>

#include "core/store/mcp_logs.h"

#define KEPT_MAX 8 /* For one tool. */

struct offer {
	uint64_t serial;
	struct digest digest;
	char *text;
};

struct tool_offers {
	struct offer *kept;
	size_t count;
	uint64_t dropped; /* The serial of the latest one that was not kept, or 0. */
};

bool mcp_offers_are_full(const struct mcp_offers *self, const char *key)
{
	const struct tool_offers *tool = table_get(&self->by_tool, key);

	return tool && tool->count == KEPT_MAX;
}

/* Returns the line for a change, to fill in. Loading the lines repeats the changes in order. */
static json_t *add_line(struct mcp_offers *self, const char *key)
{
	json_t *line = json_object();

	self->unsaved = self->unsaved ?: json_array();
	field_set_text(line, "tool", key);
	json_array_append_new(self->unsaved, line);
	return line;
}

void mcp_offers_add(struct mcp_offers *self, const char *key, const struct digest *digest,
		    const char *text)
{
	struct tool_offers *tool = table_get(&self->by_tool, key);
	json_t *line;

	if (!tool) {
		tool = xcalloc(1, sizeof(*tool));
		table_put(&self->by_tool, key, tool);
	}
	for (size_t i = 0; i < tool->count; i++)
		if (text_equal(tool->kept[i].digest.hex, digest->hex))
			return;
	line = add_line(self, key);
	field_set_text(line, "sha256", digest->hex);
	field_set_text(line, "definition", text);
	self->serial++;
	if (tool->count == KEPT_MAX)
		tool->dropped = self->serial;
	else
		*array_push(tool->kept, tool->count) =
			(struct offer){ self->serial, *digest, xstrdup(text) };
}

json_t *mcp_offers_besides(const struct mcp_offers *self, const char *key,
			   const struct digest *digest)
{
	const struct tool_offers *tool = table_get(&self->by_tool, key);
	scoped_json *others = json_array();

	for (size_t i = 0; tool && i < tool->count; i++)
		if (!text_equal(tool->kept[i].digest.hex, digest->hex))
			json_array_append_new(others, json_loads(tool->kept[i].text, 0, NULL)
							      ?: json_null());
	if (tool && tool->dropped)
		json_array_append_new(others, json_string("and more, which are too many to show"));
	return json_array_size(others) ? json_incref(others) : NULL;
}

void mcp_offers_settle(struct mcp_offers *self, const char *key, uint64_t serial)
{
	struct tool_offers *tool = table_get(&self->by_tool, key);
	size_t left = 0;

	if (!tool)
		return;
	for (size_t i = 0; i < tool->count; i++)
		if (tool->kept[i].serial > serial)
			tool->kept[left++] = tool->kept[i];
		else
			free(tool->kept[i].text);
	if (left < tool->count || (tool->dropped && tool->dropped <= serial))
		field_set_number(add_line(self, key), "settled", (int64_t)serial);
	tool->count = left;
	if (tool->dropped <= serial)
		tool->dropped = 0;
}

static void forget_unsaved(struct mcp_offers *self)
{
	json_decref(self->unsaved);
	self->unsaved = NULL;
}

static int read_line(void *self, const json_t *line, struct error *err UNUSED)
{
	const char *key = field_text(line, "tool");
	struct digest digest;

	snprintf(digest.hex, sizeof(digest.hex), "%s", field_text(line, "sha256"));
	if (*digest.hex)
		mcp_offers_add(self, key, &digest, field_text(line, "definition"));
	else
		mcp_offers_settle(self, key, (uint64_t)field_number(line, "settled"));
	forget_unsaved(self);
	return 0;
}

int mcp_offers_load(struct mcp_offers *self, int session_dir, struct error *err)
{
	if (!self->is_loaded && json_log_read(session_dir, MCP_OFFERS_LOG, &self->loaded_bytes,
					      read_line, self, err) < 0)
		return -1;
	self->is_loaded = true;
	return 0;
}

int mcp_offers_save(struct mcp_offers *self, int session_dir, struct error *err)
{
	if (self->unsaved && json_log_add(session_dir, MCP_OFFERS_LOG, self->unsaved, err) < 0)
		return error_wrap(err, "save the definitions that the client was given");
	forget_unsaved(self);
	return 0;
}
