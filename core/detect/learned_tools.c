#include "core/detect/learned_tools.h"

#include "core/event/describe_mcp.h"
#include "core/policy/glob.h"
#include "core/policy/mcp_pattern.h"
#include "core/secrets/redact.h"

#define VALUE_BYTES_MAX 200

static bool tells_apart(const char *name, const char *glob, const struct mcp_action *call,
			const struct action *excluded, size_t count)
{
	scoped_json *arguments = json_pack("{ss}", name, glob);
	scoped_buffer server = { 0 }, tool = { 0 };
	struct mcp_pattern pattern = { MCP_CALL, .arguments = arguments };

	glob_add_literal(&server, call->server);
	glob_add_literal(&tool, call->tool);
	pattern.server = server.data;
	pattern.subject = tool.data;
	if (!arguments || !server.length || !tool.length ||
	    !mcp_pattern_matches(&pattern, call, false))
		return false;
	for (size_t i = 0; i < count; i++)
		if (excluded[i].type == ACTION_MCP &&
		    mcp_pattern_matches(&pattern, &excluded[i].mcp, false))
			return false;
	return true;
}

const char *learned_tool_argument(struct buffer *glob, const struct mcp_action *call,
				  const struct action *excluded, size_t count)
{
	const char *name;
	json_t *value;

	json_object_foreach((json_t *)call->arguments, name, value) {
		scoped_buffer text = { 0 };

		if (json_is_string(value))
			buffer_add_text(&text, json_string_value(value));
		else if (json_is_integer(value) || json_is_boolean(value))
			mcp_add_json(&text, value, 0);
		if (!text.length || text.length > VALUE_BYTES_MAX || strstr(text.data, REDACTED))
			continue;
		buffer_truncate(glob, 0);
		glob_add_literal(glob, text.data);
		if (tells_apart(name, glob->data, call, excluded, count))
			return name;
	}
	return NULL;
}
