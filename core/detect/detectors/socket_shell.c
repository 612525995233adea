/* Detects a shell whose input is a network connection, directly or through a relay such as nc. */
#include <string.h>
#include <strings.h>

#include "core/detect/detector.h"
#include "core/event/command_line.h"
#include "core/util/path.h"

struct relay_exec {
	int64_t shell;	   /* For a relay, the exec of the shell that it serves, or 0. */
	bool is_connected; /* It has made a connection out of the jail. */
	int64_t child_relay, child_shell; /* For a shell, its children at the two ends of a pipe. */
};

static void raise_alert(const struct observation *seen, int64_t first, int64_t second,
			const char *line, const char *rule)
{
	detector_raise(seen,
		       (struct alert){ .severity = SEVERITY_HIGH,
				       .events = { first, second },
				       .rule_type = ACTION_EXEC,
				       .rule = rule },
		       line, "a shell was wired to a network connection: %s", line);
}

static bool names_a_shell_to_run(const struct action *action)
{
	for (size_t i = 1; i < action->exec.argv.count; i++) {
		const char *word = action->exec.argv.items[i];

		if (strncasecmp(word, "exec:", 5) == 0 || strncasecmp(word, "system:", 7) == 0 ||
		    (text_starts(path_base(action->exec.path), "nc") &&
		     text_index((const char *[]){ "-e", "-c", "--exec", "--sh-exec", NULL },
				word) >= 0))
			return true;
	}
	return false;
}

/* Raises an alert once a relay has both a shell and a connection. */
static void check_relay(const struct observation *seen, const struct live_exec *relay)
{
	const struct relay_exec *own = exec_state(seen, relay);
	const struct live_exec *parent = find_exec(seen, relay->parent);
	bool is_piped = parent && own->shell != relay->seq;

	if (own->shell && own->is_connected)
		raise_alert(seen, is_piped ? relay->seq : relay->parent, own->shell,
			    is_piped ? parent->line : relay->line, relay->deny_rule);
}

/* A relay and a shell that run at once under the same shell are taken to be piped together. */
static void check_pipe(const struct observation *seen, bool is_relay)
{
	struct relay_exec *parent = exec_state(seen, seen->author), *own;
	const struct live_exec *relay =
		is_relay ? seen->exec : find_exec(seen, parent->child_relay);

	*(is_relay ? &parent->child_relay : &parent->child_shell) = seen->seq;
	if (!relay || (is_relay && !find_exec(seen, parent->child_shell)))
		return;
	own = exec_state(seen, relay);
	own->shell = parent->child_shell;
	check_relay(seen, relay);
}

static void on_exec(void *state UNUSED, const struct observation *seen)
{
	const struct action *action = &seen->event->action;
	struct relay_exec *own = exec_state(seen, seen->exec);
	bool is_relay = criteria_match_command(seen->criteria, KEY_RELAYS, action) &&
			!criteria_match_command(seen->criteria, KEY_ORDINARY, action);
	bool runs_stdin = seen->exec->role == ROLE_SHELL && command_line_runs_stdin(action) &&
			  criteria_match(seen->criteria, KEY_INTERPRETERS, seen->exec->name);

	if (action->exec.on_socket)
		raise_alert(seen, action->command, seen->seq, seen->exec->line, seen->author_rule);
	else if (is_relay && names_a_shell_to_run(action))
		own->shell = seen->seq;
	else if ((is_relay || runs_stdin) && seen->author && seen->author->role == ROLE_SHELL)
		check_pipe(seen, is_relay);
}

static void on_connect(void *state UNUSED, const struct observation *seen)
{
	struct relay_exec *author = exec_state(seen, seen->author);

	if (!author)
		return;
	author->is_connected = true;
	check_relay(seen, seen->author);
}

const struct detector socket_shell_detector = {
	.why = "Whoever is at the other end can run commands in the jail.",
	.on[EVENT_EXEC] = on_exec,
	.on[EVENT_CONNECT] = on_connect,
	.is_chain = true,
	.exec_state_size = sizeof(struct relay_exec),
};
