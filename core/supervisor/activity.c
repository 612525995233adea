#include "core/supervisor/activity.h"

#define ESC '\033'
#define COMMANDS_MAX 4096

static void note_turn(struct activity *self, enum turn_role role, int64_t now)
{
	/* The user has started a new turn, so the calls of an interrupted one are over. */
	if (role == TURN_PROMPT && self->enter_ms > self->turn_ms)
		self->open_calls = 0;
	if (role == TURN_CALL)
		self->open_calls++;
	else if (role == TURN_RESULT && self->open_calls)
		self->open_calls--;
	self->has_conversation = true;
	self->action_ms = self->turn_ms = now;
}

static void note_command(struct activity *self, const struct action *action, int64_t now)
{
	if (action->housekeeping || action->by_user || action->exec.role == ROLE_ASSISTANT)
		return;
	/* An assistant can start a call's command before the reply that has the call is complete.
	 */
	if (self->commands.count < COMMANDS_MAX &&
	    (self->open_calls || self->waiting_ms <= self->action_ms))
		table_put(&self->commands, NUMBER_KEY(action->pid), self);
	if (!action->covered && (self->open_calls || !self->has_conversation))
		self->action_ms = now;
}

/* While a server asks the user for input, its call waits for the user too. */
static void note_mcp(struct activity *self, const struct journal_event *event, int64_t now)
{
	bool is_input = event->type == EVENT_MCP && event->action.mcp.operation == MCP_INPUT;

	if (event->type == EVENT_MCP_RESULT) {
		if (table_remove(&self->mcp_calls, NUMBER_KEY(event->mcp_result.call)))
			self->action_ms = now;
	} else if (journal_event_is_allowed(event) && is_input) {
		table_free(&self->mcp_calls, NULL);
	} else if (journal_event_is_allowed(event) && event->action.mcp.operation == MCP_CALL &&
		   self->mcp_calls.count < COMMANDS_MAX) {
		table_put(&self->mcp_calls, NUMBER_KEY(event->seq), self);
		self->action_ms = now;
	}
}

void activity_note_event(struct activity *self, const struct journal_event *event, int64_t now)
{
	if (event->type == EVENT_MESSAGE) {
		note_turn(self, event->message.role, now);
	} else if (event->type == EVENT_ANSWER || event->type == EVENT_UNPAUSE ||
		   event->type == EVENT_START) {
		self->action_ms = now;
	} else if (event->type == EVENT_MCP || event->type == EVENT_MCP_RESULT) {
		note_mcp(self, event, now);
	} else if (event->type == EVENT_EXIT) {
		if (table_remove(&self->commands, NUMBER_KEY(event->exit.pid)) && self->open_calls)
			self->action_ms = now;
	} else if (event->type == EVENT_EXEC && journal_event_is_allowed(event)) {
		note_command(self, &event->action, now);
	}
}

void activity_note_input(struct activity *self, const char *data, size_t length, int64_t now)
{
	/* The last is Enter in the kitty keyboard protocol. */
	if (memchr(data, '\r', length) || memchr(data, '\n', length) ||
	    memmem(data, length, "\033[13u", 5))
		self->action_ms = self->enter_ms = now;
}

void activity_note_output(struct activity *self, const char *data, size_t length, int64_t now)
{
	self->output_ms = now;
	if (!self->is_in_string && self->last_byte != ESC && !memchr(data, '\a', length) &&
	    !memchr(data, ESC, length))
		return;
	for (size_t i = 0; i < length; self->last_byte = data[i++]) {
		if (self->last_byte == ESC)
			self->is_in_string = data[i] == ']';
		if (data[i] == '\a' && !self->is_in_string)
			self->bell_ms = now;
		self->is_in_string &= data[i] != '\a';
	}
}

/* Whether a program that always reads keys has stopped for the user. Its screen may still move. */
static bool has_stopped(const struct activity *self, int64_t now)
{
	bool is_quiet = now - self->output_ms >= ACTIVITY_QUIET_MS;
	bool has_rung = self->bell_ms >= self->action_ms && self->bell_ms;

	if (!self->has_conversation)
		return is_quiet || has_rung || !self->enter_ms;
	/* The last reply ended the turn. Commands that still run are in the background. */
	if (!self->open_calls)
		return true;
	/* Without a command, the assistant runs a tool of its own, or asks for permission itself.
	 */
	return !self->commands.count &&
	       (is_quiet || has_rung || now - self->action_ms >= ACTIVITY_OWN_TOOL_MS);
}

bool activity_is_waiting(struct activity *self, enum terminal_reader reader, bool awaits_model,
			 int64_t now)
{
	if (reader == READER_NONE || awaits_model || self->mcp_calls.count ||
	    now - self->action_ms < ACTIVITY_SETTLE_MS)
		return false;
	/* Once it waits, typing, redrawing and animation do not count as work. */
	if (reader == READER_KEYS && self->waiting_ms <= self->action_ms && !has_stopped(self, now))
		return false;
	self->waiting_ms = now;
	table_free(&self->commands, NULL);
	return true;
}
