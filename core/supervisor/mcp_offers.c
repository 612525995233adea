#include "core/supervisor/mcp_offers.h"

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

void mcp_offers_add(struct mcp_offers *self, const char *key, const struct digest *digest,
		    const char *text)
{
	struct tool_offers *tool = table_get(&self->by_tool, key);

	if (!tool) {
		tool = xcalloc(1, sizeof(*tool));
		table_put(&self->by_tool, key, tool);
	}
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
	tool->count = left;
	if (tool->dropped <= serial)
		tool->dropped = 0;
}
