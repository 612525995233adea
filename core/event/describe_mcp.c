#include "core/event/describe_mcp.h"

#include "core/util/utf8.h"

#define RESULT_SHOWN_MAX 200

void mcp_add_json(struct buffer *out, const json_t *value, size_t flags)
{
	scoped_free char *text = json_dumps(value, flags | JSON_ENCODE_ANY);

	buffer_add_text(out, text ?: "");
}

static void shorten(struct buffer *out, size_t start, size_t bytes_max)
{
	if (out->length - start <= bytes_max)
		return;
	buffer_truncate(out, start + bytes_max - utf8_unfinished(out->data + start, bytes_max));
	buffer_add_text(out, "...");
}

static void add_part(struct buffer *out, const json_t *value, size_t bytes_max)
{
	size_t start = out->length;

	mcp_add_json(out, value, 0);
	shorten(out, start, bytes_max);
}

void mcp_add_arguments(struct buffer *out, const struct mcp_action *mcp, size_t part_max)
{
	const char *key, *gap = "";
	json_t *value;

	buffer_add_byte(out, '{');
	json_object_foreach((json_t *)mcp->arguments, key, value) {
		scoped_json *name = json_string(key);

		buffer_add_text(out, gap);
		add_part(out, name, part_max);
		buffer_add_text(out, ": ");
		add_part(out, value, part_max);
		gap = ", ";
	}
	buffer_add_text(out, mcp->shortened ? "} (shortened)" : "}");
}

static bool differs(const json_t *old, const json_t *new)
{
	return old != new && !json_equal(old, new);
}

void mcp_add_changed_parts(struct buffer *out, const json_t *pinned, const json_t *definition)
{
	bool description = differs(json_object_get(pinned, "description"),
				   json_object_get(definition, "description"));
	bool schema = differs(json_object_get(pinned, "inputSchema"),
			      json_object_get(definition, "inputSchema"));

	buffer_add_text(out, description && schema ? "description and input schema"
			     : description	   ? "description"
			     : schema		   ? "input schema"
						   : "definition");
}

void mcp_add_outcome(struct buffer *out, const struct mcp_result_event *result)
{
	buffer_printf(out, "%s after %jd ms",
		      result->cancelled	 ? "no result"
		      : result->is_error ? "failed"
					 : "done",
		      (intmax_t)result->duration_ms);
	if (!result->cancelled)
		buffer_printf(out, ", %jd byte%s", (intmax_t)result->bytes,
			      plural((size_t)result->bytes));
}

static void add_tool(struct buffer *out, const char *server, const char *tool)
{
	buffer_printf(out, "%s%s%s: ", server, tool && *tool ? "/" : "", tool ?: "");
}

static void describe_result(struct buffer *out, const struct mcp_result_event *result)
{
	size_t start;

	add_tool(out, result->server, result->tool);
	buffer_printf(out, "event %jd, ", (intmax_t)result->call);
	mcp_add_outcome(out, result);
	if (result->suspicion && *result->suspicion)
		buffer_printf(out, ", has %s", result->suspicion);
	start = out->length;
	if (result->text && *result->text)
		buffer_printf(out, ": %s", result->text);
	shorten(out, start, RESULT_SHOWN_MAX);
}

static void describe_tools(struct buffer *out, const struct mcp_tools_event *listed)
{
	buffer_printf(out, "%s lists %zu tool%s", listed->server, listed->tools.count,
		      plural(listed->tools.count));
	for (size_t i = 0; i < listed->tools.count; i++)
		buffer_printf(out, "%s %s", i ? "," : ":", listed->tools.items[i]);
}

void mcp_describe(struct buffer *out, const struct journal_event *event)
{
	if (event->type == EVENT_MCP_RESULT) {
		describe_result(out, &event->mcp_result);
	} else if (event->type == EVENT_MCP_TOOLS) {
		describe_tools(out, &event->mcp_tools);
	} else if (event->type == EVENT_MCP_CHANGE) {
		add_tool(out, event->mcp_change.server, event->mcp_change.tool);
		buffer_add_text(out, "its ");
		mcp_add_changed_parts(out, event->mcp_change.pinned, event->mcp_change.definition);
		buffer_add_text(out, " changed after it was approved");
	} else {
		add_tool(out, event->mcp_problem.server, event->mcp_problem.tool);
		if (event->type == EVENT_MCP_FINDING)
			buffer_printf(out, "its %s has ",
				      event->mcp_problem.tool && *event->mcp_problem.tool
					      ? "definition"
					      : "own text");
		buffer_add_text(out, event->mcp_problem.message);
	}
}
