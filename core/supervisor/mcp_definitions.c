#include "core/supervisor/mcp_definitions.h"

#include "core/net/mcp_protocol.h"
#include "core/policy/mcp_pattern.h"
#include "core/supervisor/mcp_excerpt.h"

#define CHANGES_MAX 256 /* Past it a changed tool still asks, and its prompt shows the change. */
#define LISTED_NAMES_MAX 1000
#define WARNED_TOOLS_MAX 1000
#define WARNINGS_BYTES_MAX 2048 /* Of one tool. */

static json_t *excerpt_of(const struct mcp_definitions *self, const json_t *definition)
{
	return mcp_excerpt(self->redactor, definition, 2 * MCP_DEFINITION_MAX, &(bool){ false });
}

static char *pattern_of(const char *server, const char *tool)
{
	struct buffer pattern = { 0 };

	mcp_pattern_add(&pattern, &(struct mcp_action){ .server = server, .tool = tool }, false);
	return buffer_take(&pattern);
}

void mcp_definitions_warn(struct mcp_definitions *self, const char *server, const char *tool,
			  const char *warning)
{
	scoped_free char *key = pattern_of(server, tool);
	const char *earlier = table_get(&self->warnings, key);

	if (!earlier && self->warnings.count < WARNED_TOOLS_MAX)
		table_put(&self->warnings, key, xstrdup(warning));
	else if (earlier && !strstr(earlier, warning) && strlen(earlier) < WARNINGS_BYTES_MAX)
		free(table_put(&self->warnings, key, xasprintf("%s; %s", earlier, warning)));
}

static void record_change(struct mcp_definitions *self, const struct mcp_change_event *change,
			  const struct digest *digest)
{
	scoped_free char *key = xasprintf("%s %s/%s", digest->hex, change->server, change->tool);
	scoped_free char *message =
		xasprintf("the definition of the MCP tool %s/%s has changed since it was approved",
			  change->server, change->tool);
	scoped_free char *rule = pattern_of(change->server, change->tool);
	struct alert alert = { "tool-changed",		message,      SEVERITY_MEDIUM,
			       .rule_type = ACTION_MCP, .rule = rule, .cause = CAUSE_SUSPECT };

	if (self->changes.count >= CHANGES_MAX || table_put(&self->changes, key, self))
		return;
	alert.events[0] =
		recorder_add(self->recorder, EVENT_OF(EVENT_MCP_CHANGE, .mcp_change = *change));
	alerts_raise_or_count(self->alerts, &alert);
}

/* Sets *pinned, to release, if the definition differs. */
static struct tool_check compare(struct mcp_definitions *self, const char *server, const char *tool,
				 json_t *definition, json_t **pinned)
{
	struct tool_check check = { .digest = mcp_pins_reduce(definition) };

	check.state = mcp_pins_compare(self->pins, server, tool, &check.digest, pinned);
	if (check.state == PIN_DIFFERS) {
		scoped_json *shown = excerpt_of(self, definition);

		record_change(self, &(struct mcp_change_event){ server, tool, *pinned, shown },
			      &check.digest);
	}
	return check;
}

static int find_pins(struct mcp_definitions *self, struct error *err)
{
	self->pins = self->pins ?: mcp_pins_path(self->workspace, err);
	return self->pins ? 0 : -1;
}

int mcp_definitions_listed(struct mcp_definitions *self, const char *server, json_t *tools,
			   struct error *err)
{
	scoped_strlist names = { 0 };

	if (find_pins(self, err) < 0)
		return -1;
	for (size_t i = 0; i < json_array_size(tools); i++) {
		json_t *definition = json_array_get(tools, i);
		const char *name = field_text(definition, "name");
		scoped_json *pinned = NULL;

		if (!*name || strlen(name) > MCP_NAME_MAX)
			continue;
		if (names.count < LISTED_NAMES_MAX)
			strlist_add(&names, name);
		compare(self, server, name, definition, &pinned);
	}
	recorder_add(self->recorder, EVENT_OF(EVENT_MCP_TOOLS, .mcp_tools = { server, names }));
	return 0;
}

int mcp_definitions_check(struct mcp_definitions *self, struct mcp_action *call, json_t *definition,
			  struct tool_check *out, struct error *err)
{
	scoped_free char *key = pattern_of(call->server, call->tool);

	if (find_pins(self, err) < 0)
		return -1;
	*out = compare(self, call->server, call->tool, definition, &call->pinned);
	call->definition = excerpt_of(self, definition);
	call->warning = xstrdup_or_null(table_get(&self->warnings, key));
	call->read_only = field_flag(json_object_get(definition, "annotations"), "readOnlyHint");
	return 0;
}

static enum pin_state current_state(const struct mcp_definitions *self,
				    const struct mcp_action *call, const struct tool_check *check)
{
	scoped_json *pinned = NULL;

	return mcp_pins_compare(self->pins, call->server, call->tool, &check->digest, &pinned);
}

void mcp_definitions_refresh(const struct mcp_definitions *self, struct mcp_action *call,
			     struct tool_check *check)
{
	if (!call->pinned || current_state(self, call, check) != PIN_SAME)
		return;
	json_decref(call->pinned);
	call->pinned = NULL;
	check->state = PIN_SAME;
}

int mcp_definitions_approve(const struct mcp_definitions *self, const struct mcp_action *call,
			    const struct tool_check *check, const struct decision *decision,
			    struct error *err)
{
	enum pin_state state = check->state;

	if (state == PIN_SAME || decision->by == BY_DEFAULT || decision->by == BY_UNATTENDED)
		return 0;
	/* The approver answers for one call. A new pin would also revive the user's saved rules. */
	if (decision->by == BY_APPROVER && call->pinned)
		return 0;
	state = current_state(self, call, check);
	if (state == PIN_DIFFERS && !call->pinned)
		return error_set(err, "another definition of the tool was approved while the call "
				      "waited; call it again");
	return state == PIN_SAME ? 0
				 : mcp_pins_save(self->pins, call->server, call->tool,
						 &check->digest, call->definition, err);
}
