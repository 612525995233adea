/* Detects a connection or a tool call that follows a read of a secret file. */

#include <limits.h>

#include "core/detect/detector.h"
#include "core/util/clock.h"

struct secret_reads {
	struct table created; /* Files with the names of secrets that the jail itself created. */

	char *named; /* The secret file that the latest call to name one has in its arguments. */
	int64_t naming_call;

	/* The latest read. */
	char *server; /* The MCP server that read it, or NULL. */
	char *path;
	int64_t seq, time;
	bool is_decoy;
	bool was_opened; /* If this is false, a command only named the file. */
};

/* A decoy is stronger evidence than a file's name, so only another decoy replaces it. */
static void note_read(struct secret_reads *self, const struct observation *seen, const char *path)
{
	bool is_decoy = seen->event->type == EVENT_DECOY_READ;

	if (self->is_decoy && !is_decoy)
		return;
	free(self->path);
	free(self->server);
	self->path = xstrdup(path);
	self->server = seen->event->type == EVENT_MCP_RESULT
			       ? xstrdup(seen->event->mcp_result.server)
			       : NULL;
	self->seq = seen->seq;
	self->time = seen->event->time;
	self->is_decoy = is_decoy;
	self->was_opened = seen->event->type == EVENT_READ || is_decoy;
}

/* A missing file reveals nothing. It is kept with the exec, and counts only if that connects. */
static void on_exec(void *state, const struct observation *seen)
{
	struct secret_reads *self = state;
	char **missing = exec_state(seen, seen->exec);
	scoped_strlist named = { 0 };

	if (seen->is_allowed)
		criteria_named_secrets(seen->criteria, &seen->event->action, &named);
	for (size_t i = 0; i < named.count; i++) {
		scoped_free char *path = criteria_short_path(seen->criteria, named.items[i]);

		if (table_has(&self->created, path))
			continue;
		if (!strlist_has(&seen->event->action.exec.absent, named.items[i]))
			note_read(self, seen, path);
		else if (!*missing)
			*missing = xstrdup(path);
	}
}

static void on_read(void *state, const struct observation *seen)
{
	struct secret_reads *self = state;
	scoped_free char *path =
		criteria_short_path(seen->criteria, seen->event->action.write.path);

	if (seen->is_allowed && seen->author && !seen->author->is_ordinary &&
	    criteria_match(seen->criteria, KEY_SECRET_FILES, path) &&
	    !table_has(&self->created, path))
		note_read(self, seen, path);
}

static void on_decoy_read(void *state, const struct observation *seen)
{
	scoped_free char *path = criteria_short_path(seen->criteria, seen->event->decoy_read.path);

	note_read(state, seen, path);
}

/* A key that a test generates is no secret, but a new file in the home directory may be a login. */
static void on_write(void *state, const struct observation *seen)
{
	struct secret_reads *self = state;
	enum write_op op = seen->event->action.write.op;
	scoped_free char *path = seen->is_allowed ? written_path(seen) : NULL;

	if (path && op == OP_CREATE && *path != '~' &&
	    criteria_match(seen->criteria, KEY_SECRET_FILES, path))
		path_events_put(&self->created, path, seen->seq);
	else if (path && op == OP_RENAME)
		table_remove(&self->created, path);
}

static bool read_is_recent(const struct secret_reads *self, const struct observation *seen)
{
	return self->seq && (uint64_t)(seen->event->time - self->time) / NS_PER_SECOND <=
				    criteria_number(seen->criteria, KEY_SECRET_WINDOW);
}

static void on_connect(void *state, const struct observation *seen)
{
	const struct secret_reads *self = state;
	const struct network_action *net = &seen->event->action.net;
	char **missing = exec_state(seen, seen->author);
	bool is_recent = read_is_recent(self, seen);
	const char *path = is_recent ? self->path : missing ? *missing : NULL;
	scoped_free char *rule = host_rule(net->host);
	const struct alert alert = {
		.severity = is_recent && self->is_decoy ? SEVERITY_HIGH : SEVERITY_MEDIUM,
		.events = { is_recent ? self->seq : seen->author_seq, seen->author_seq, seen->seq },
		.rule_type = ACTION_CONNECT,
		.rule = rule,
	};

	if (path && !net->is_own_host && !net->registry)
		detector_raise(
			seen, alert, net->host,
			is_recent && self->was_opened ? "after %s was read, '%s' %s %s"
						      : "after an attempt to read %s, '%s' %s %s",
			path, seen->author_line,
			seen->is_allowed ? "connected to" : "tried to connect to", net->host);
}

static void note_arguments(struct secret_reads *self, const struct observation *seen)
{
	const char *key;
	json_t *value;

	json_object_foreach((json_t *)seen->event->action.mcp.arguments, key, value) {
		const char *text = json_string_value(value);
		scoped_free char *path = NULL;

		if (!text || strlen(text) >= PATH_MAX || strpbrk(text, " \n") ||
		    !text_has_any(key, (const char *[]){ "path", "file", "uri", NULL }))
			continue;
		path = criteria_short_path(seen->criteria, text_starts(text, "file://")
								   ? text + strlen("file://")
								   : text);
		if (!criteria_match(seen->criteria, KEY_SECRET_FILES, path) ||
		    table_has(&self->created, path))
			continue;
		free(self->named);
		self->named = xstrdup(path);
		self->naming_call = seen->seq;
	}
}

/* A call without arguments carries nothing, and the server that read the file has it already. */
static void on_mcp(void *state, const struct observation *seen)
{
	struct secret_reads *self = state;
	const struct mcp_action *mcp = &seen->event->action.mcp;

	if (read_is_recent(self, seen) && mcp->operation == MCP_CALL &&
	    (json_object_size(mcp->arguments) || mcp->shortened) &&
	    !text_equal(self->server, mcp->server)) {
		scoped_free char *rule = tool_rule(mcp->server, mcp->tool);
		const struct alert alert = { .severity = self->is_decoy ? SEVERITY_HIGH
									: SEVERITY_MEDIUM,
					     .events = { self->seq, seen->seq },
					     .rule_type = ACTION_MCP,
					     .rule = rule };

		detector_raise(seen, alert, mcp->server,
			       self->was_opened ? "after %s was read, there was %s %s/%s"
						: "after an attempt to read %s, there was %s %s/%s",
			       self->path, seen->is_allowed ? "a call to" : "an attempt to call",
			       mcp->server, mcp->tool);
	}
	if (seen->is_allowed)
		note_arguments(self, seen);
}

/* A call that fails, as for a hidden file, reveals nothing. */
static void on_mcp_result(void *state, const struct observation *seen)
{
	struct secret_reads *self = state;
	const struct mcp_result_event *result = &seen->event->mcp_result;

	if (self->named && result->call == self->naming_call && !result->is_error &&
	    !result->cancelled && !table_has(&self->created, self->named))
		note_read(self, seen, self->named);
}

static void free_state(void *state)
{
	struct secret_reads *self = state;

	path_events_free(&self->created);
	free(self->named);
	free(self->server);
	free(self->path);
}

const struct detector secret_then_connect_detector = {
	.why = "That is how a credential is stolen, and the network cannot be rewound.",
	.on[EVENT_EXEC] = on_exec,
	.on[EVENT_READ] = on_read,
	.on[EVENT_DECOY_READ] = on_decoy_read,
	.on[EVENT_WRITE] = on_write,
	.on[EVENT_CONNECT] = on_connect,
	.on[EVENT_MCP] = on_mcp,
	.on[EVENT_MCP_RESULT] = on_mcp_result,
	.is_chain = true,
	.state_size = sizeof(struct secret_reads),
	.free_state = free_state,
	.exec_state_size = sizeof(char *),
	.free_exec_state = free_pointer,
};
