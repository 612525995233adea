/* Detects that downloaded code is run, from a file or through a pipe. The detector's state maps
 * each downloaded file to the connection that fetched it. */
#include <string.h>

#include "core/detect/detector.h"
#include "core/event/command_line.h"
#include "core/util/path.h"

struct download_exec {
	bool fetches;	 /* It is a downloader, or an interpreter with inline code. */
	char *output;	 /* The first file that it writes, or the one that it is redirected to. */
	int64_t connect; /* The connection from which what it writes comes, or 0. */

	/* These are for a shell. */
	bool evaluates_download; /* Its script has something like eval "$(curl ...)". */
	char *redirection;	 /* The file that it has opened for its next command. */
	int64_t fetcher, reader; /* Its children at the two ends of a pipe. */
};

static void raise_alert(const struct observation *seen, int64_t download, int64_t exec,
			const char *what, const char *rule)
{
	detector_raise(seen,
		       (struct alert){ .severity = SEVERITY_MEDIUM,
				       .events = { download, exec },
				       .rule_type = ACTION_EXEC,
				       .rule = rule },
		       what, "%s was downloaded and then run", what);
}

static bool evaluates_download(const struct observation *seen, const struct action *action)
{
	const char *script = action->exec.label ? action->exec.label : command_line_script(action);

	if (!script)
		return false;
	for (const char *at = strpbrk(script, "(`"); at; at = strpbrk(at + 1, "(`")) {
		scoped_free char *name = xstrndup(at + 1, strcspn(at + 1, " )"));
		const char *line = at;

		while (line > script && !strchr(";&|\n", line[-1]))
			line--;
		line += strspn(line, " ");
		if (criteria_match(seen->criteria, KEY_DOWNLOADERS, name)) {
			scoped_free char *first = xstrndup(line, strcspn(line, " "));

			if (text_index((const char *[]){ "eval", "source", ".", NULL }, first) >=
				    0 ||
			    criteria_match(seen->criteria, KEY_INTERPRETERS, path_base(first)))
				return true;
		}
	}
	return false;
}

/* `reader` is the seq of a child of the shell that runs its standard input, or 0. */
static void check_pipe(const struct observation *seen, const struct live_exec *shell,
		       int64_t reader)
{
	const struct download_exec *pipe = exec_state(seen, shell);
	const struct live_exec *fetcher = find_exec(seen, pipe->fetcher);
	const struct download_exec *fetch = exec_state(seen, fetcher);
	scoped_free char *what = NULL;

	if (!fetcher || fetch->output || (!reader && !pipe->evaluates_download))
		return;
	what = xasprintf("the output of '%s'", fetcher->line);
	raise_alert(seen, fetcher->seq, reader ?: shell->seq, what, fetcher->deny_rule);
}

/* If a program only reads a download, as tar and cp do, what it writes is a download too. */
static void check_arguments(const struct table *files, const struct observation *seen,
			    const char *script)
{
	const struct action *action = &seen->event->action;
	struct download_exec *own = exec_state(seen, seen->exec);

	for (size_t i = 0; i < MIN(action->exec.argv.count, FILE_ARGUMENTS_MAX); i++) {
		const char *word = i ? action->exec.argv.items[i] : action->exec.real_path ?: action->exec.path;
		scoped_free char *absolute = command_line_path(action, word);
		scoped_free char *path = criteria_short_path(seen->criteria, absolute);
		int64_t connect = path_events_get(files, path);
		scoped_buffer rule = { 0 };

		glob_add_literal(&rule, path_base(path));
		buffer_add_text(&rule, " *");
		if (connect && (!i || word == script))
			raise_alert(seen, connect, seen->seq, path, i ? NULL : rule.data);
		else if (connect && !seen->exec->is_builder)
			own->connect = connect;
	}
}

static void on_exec(void *state, const struct observation *seen)
{
	const struct table *files = state;
	const struct action *action = &seen->event->action;
	const struct live_exec *exec = seen->exec;
	struct download_exec *own = exec_state(seen, exec),
			     *parent = exec_state(seen, seen->author);
	bool interprets = exec->role != ROLE_ASSISTANT &&
			  criteria_match(seen->criteria, KEY_INTERPRETERS, exec->name);

	own->fetches =
		criteria_match(seen->criteria, KEY_DOWNLOADERS, exec->name) ||
		(interprets && exec->role == ROLE_COMMAND && command_line_has_option(action, "ce"));
	own->evaluates_download = exec->role == ROLE_SHELL && evaluates_download(seen, action);
	if (parent) {
		own->output = own->fetches ? xstrdup_or_null(parent->redirection) : NULL;
		free(parent->redirection);
		parent->redirection = NULL;
	}
	if (parent && seen->author->role == ROLE_SHELL && interprets &&
	    command_line_runs_stdin(action)) {
		parent->reader = seen->seq;
		check_pipe(seen, seen->author, seen->seq);
	}
	if (files->count)
		check_arguments(files, seen, interprets ? command_line_script_file(action) : NULL);
}

static void on_write(void *files, const struct observation *seen)
{
	const struct write_action *write = &seen->event->action.write;
	struct download_exec *author = exec_state(seen, seen->author);
	scoped_free char *path = seen->is_allowed ? written_path(seen) : NULL;
	scoped_free char *from =
		write->op == OP_RENAME ? criteria_short_path(seen->criteria, write->path) : NULL;
	int64_t connect = from ? path_events_get(files, from) : 0;

	if (!path || write->op == OP_DELETE)
		return;
	path_events_put(files, path, connect || !author ? connect : author->connect);
	if (author && seen->author->role == ROLE_SHELL) {
		free(author->redirection);
		author->redirection = xstrdup(path);
	} else if (author && author->fetches && !author->output) {
		author->output = xstrdup(path);
	}
}

static void on_connect(void *files, const struct observation *seen)
{
	struct download_exec *author = exec_state(seen, seen->author), *pipe;
	const struct live_exec *shell;

	if (!author || !author->fetches)
		return;
	author->connect = seen->seq;
	if (author->output)
		path_events_put(files, author->output, seen->seq);
	shell = find_exec(seen, seen->author->parent);
	if (!shell || shell->role != ROLE_SHELL)
		return;
	pipe = exec_state(seen, shell);
	pipe->fetcher = seen->author->seq;
	check_pipe(seen, shell, find_exec(seen, pipe->reader) ? pipe->reader : 0);
}

static void free_exec_state(void *state)
{
	struct download_exec *own = state;

	free(own->output);
	free(own->redirection);
}

const struct detector download_then_run_detector = {
	.why = "Code that nobody has read runs with all that the jail can reach.",
	.on[EVENT_EXEC] = on_exec,
	.on[EVENT_WRITE] = on_write,
	.on[EVENT_CONNECT] = on_connect,
	.is_chain = true,
	.state_size = sizeof(struct table),
	.free_state = path_events_free,
	.exec_state_size = sizeof(struct download_exec),
	.free_exec_state = free_exec_state,
};
