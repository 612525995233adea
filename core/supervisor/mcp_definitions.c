#include "core/supervisor/mcp_definitions.h"

#include "core/policy/mcp_pattern.h"
#include "core/supervisor/mcp_excerpt.h"

#define CHANGES_MAX 256 /* Past it a changed tool still asks, and its prompt shows the change. */
#define LISTED_NAMES_MAX 1000
#define WARNED_TOOLS_MAX 1000
#define WARNINGS_BYTES_MAX 2048 /* Of one tool. */
#define LIST_EVENTS_MAX 1000
#define SERVERS_MAX 4096
#define SERVER_BYTES_MAX (2 * MCP_BODY_MAX) /* Of the different definitions that one lists. */
#define LISTED_BYTES_MAX (3 * SERVER_BYTES_MAX)
#define ENTRY_BYTES 1024 /* Each definition counts for this much besides its text. */
#define OTHERS_KEY "other definitions that the client was given"

struct listed_server {
	struct table seen; /* The digests of its lists and definitions. */
	size_t bytes;
	const char *problem; /* Why its client may have a definition that is not known here. */
};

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

static int load_state(struct mcp_definitions *self, struct error *err)
{
	self->pins = self->pins ?: mcp_pins_path(self->session->workspace, err);
	return self->pins ? mcp_offers_load(&self->offers, self->session->dir, err) : -1;
}

/* Returns NULL if there are too many. */
static struct listed_server *server_of(struct mcp_definitions *self, const char *name)
{
	if (!table_has(&self->servers, name) && self->servers.count < SERVERS_MAX)
		table_put(&self->servers, name, xcalloc(1, sizeof(struct listed_server)));
	return table_get(&self->servers, name);
}

/* What was only fetched is new again when it reaches the client. */
static bool is_new(struct listed_server *server, const struct mcp_report *list,
		   const struct digest *digest)
{
	scoped_free char *key = xasprintf("%d%s", list->is_fetched, digest->hex);

	return !table_put(&server->seen, key, server);
}

bool mcp_definitions_skip_list(struct mcp_definitions *self, const struct mcp_report *list,
			       const struct buffer *text)
{
	struct listed_server *server = server_of(self, list->server);
	const struct digest digest = hash_bytes(buffer_text(text), text->length);

	return !server || server->problem ||
	       (server->seen.count < SERVER_BYTES_MAX / ENTRY_BYTES &&
		self->list_events < LIST_EVENTS_MAX && !is_new(server, list, &digest));
}

/* Returns the bytes to count for it. */
static size_t take_definition(struct mcp_definitions *self, struct listed_server *server,
			      const struct mcp_report *list, const char *name, json_t *definition)
{
	const struct digest digest = mcp_pins_reduce(definition);
	scoped_free char *key = pattern_of(list->server, name), *text = NULL;
	scoped_json *pinned = NULL, *shown = NULL;

	if (!is_new(server, list, &digest))
		return 0;
	if (mcp_offers_are_full(&self->offers, key)) {
		if (!list->is_fetched)
			mcp_offers_add(&self->offers, key, &digest, "");
		return ENTRY_BYTES;
	}
	if (compare(self, list->server, name, definition, &pinned).state == PIN_SAME)
		return ENTRY_BYTES;
	if (list->is_fetched)
		return ENTRY_BYTES + json_dumpb(pinned, NULL, 0, JSON_COMPACT);
	shown = excerpt_of(self, definition);
	text = json_dumps(shown, JSON_COMPACT);
	mcp_offers_add(&self->offers, key, &digest, text);
	return ENTRY_BYTES + strlen(text);
}

static void record_list(struct mcp_definitions *self, const char *server,
			const struct strlist *names)
{
	if (++self->list_events <= LIST_EVENTS_MAX)
		recorder_add(self->recorder,
			     EVENT_OF(EVENT_MCP_TOOLS, .mcp_tools = { server, *names }));
	else if (self->list_events == LIST_EVENTS_MAX + 1)
		recorder_notice(self->recorder,
				"this run has %d mcp_tools events, and records no more",
				LIST_EVENTS_MAX);
}

int mcp_definitions_listed(struct mcp_definitions *self, const struct mcp_report *list,
			   json_t *tools, struct error *err)
{
	struct listed_server *server = server_of(self, list->server);
	scoped_strlist names = { 0 };
	scoped_table named = { 0 };

	if (!json_is_array(tools) || load_state(self, err) < 0) {
		server->problem = "has given a list of tools that cannot be checked";
		return error_set(err, "the server %s", server->problem);
	}
	for (size_t i = 0; i < json_array_size(tools); i++) {
		json_t *definition = json_array_get(tools, i);
		const char *name = field_text(definition, "name");
		size_t bytes;

		if (!*name || strlen(name) > MCP_NAME_MAX)
			continue;
		if (names.count < LISTED_NAMES_MAX && !table_put(&named, name, self))
			strlist_add(&names, name);
		bytes = take_definition(self, server, list, name, definition);
		server->bytes += bytes;
		self->listed_bytes += bytes;
		if (bytes &&
		    (server->bytes > SERVER_BYTES_MAX || self->listed_bytes > LISTED_BYTES_MAX)) {
			server->problem = "has listed too many definitions";
			mcp_offers_save(&self->offers, self->session->dir, err);
			return error_set(err, "the server %s", server->problem);
		}
	}
	record_list(self, list->server, &names);
	return mcp_offers_save(&self->offers, self->session->dir, err);
}

static void add_warning(struct mcp_action *call, const char *warning)
{
	scoped_free char *joined = NULL;

	if (!warning)
		return;
	joined = xasprintf("%s%s%s", call->warning ?: "", call->warning ? "; " : "", warning);
	schema_set_text(&call->warning, joined);
}

/* Makes the call ask, and shows the others as an addition to its definition. */
static void show_others(struct mcp_action *call, const struct tool_check *check, json_t *others)
{
	json_t *own = json_object_get(call->definition, OTHERS_KEY);

	if (own)
		json_array_append(others, own);
	json_object_set(call->definition, OTHERS_KEY, others);
	call->pinned = call->pinned ?: json_incref(check->shown);
	add_warning(call, "the model saw another definition");
}

int mcp_definitions_check(struct mcp_definitions *self, struct mcp_action *call, json_t *definition,
			  struct tool_check *out, struct error *err)
{
	const struct listed_server *server = server_of(self, call->server);
	scoped_free char *key = pattern_of(call->server, call->tool);
	scoped_json *others = NULL;

	if (load_state(self, err) < 0)
		return -1;
	if (!server || server->problem)
		return error_set(
			err, "its server %s, so its calls are denied until the session is resumed",
			server ? server->problem : "is one of too many");
	*out = compare(self, call->server, call->tool, definition, &call->pinned);
	out->shown = excerpt_of(self, definition);
	out->offers = self->offers.serial;
	call->definition = json_copy(out->shown);
	others = mcp_offers_besides(&self->offers, key, &out->digest);
	if (others)
		show_others(call, out, others);
	add_warning(call, table_get(&self->warnings, key));
	call->read_only = field_flag(json_object_get(definition, "annotations"), "readOnlyHint");
	return 0;
}

void tool_check_free(struct tool_check *check)
{
	json_decref(check->shown);
	check->shown = NULL;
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
	scoped_free char *key = NULL;
	scoped_json *others = NULL;

	if (!call->pinned || current_state(self, call, check) != PIN_SAME)
		return;
	key = pattern_of(call->server, call->tool);
	others = mcp_offers_besides(&self->offers, key, &check->digest);
	if (others)
		return;
	json_decref(call->pinned);
	call->pinned = NULL;
	check->state = PIN_SAME;
}

int mcp_definitions_approve(struct mcp_definitions *self, const struct mcp_action *call,
			    const struct tool_check *check, const struct decision *decision,
			    struct error *err)
{
	scoped_free char *key = pattern_of(call->server, call->tool);
	enum pin_state state = check->state;

	/* The approver answers for one call. A new pin would also revive the user's saved rules. */
	if (decision->by == BY_APPROVER && call->pinned)
		return 0;
	if (state != PIN_SAME)
		state = current_state(self, call, check);
	if (state == PIN_DIFFERS && check->state != PIN_DIFFERS)
		return error_set(err, "another definition of the tool was approved while the call "
				      "waited; call it again");
	if (state != PIN_SAME && mcp_pins_save(self->pins, call->server, call->tool, &check->digest,
					       check->shown, err) < 0)
		return -1;
	mcp_offers_settle(&self->offers, key, check->offers);
	return mcp_offers_save(&self->offers, self->session->dir, err);
}
