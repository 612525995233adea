#include <sys/syscall.h>

#include "core/sandbox/namespace/trap/decode.h"
#include "core/sandbox/namespace/trap/resolve.h"
#include "core/util/file.h"
#include "core/util/path.h"

/* Multi-call binaries, which choose the program by argv[0]. */
static const char *const multi_call_binaries[] = { "busybox", "coreutils", "toybox", NULL };

/* A file that the jail could have written is no shell, whatever it is called. */
static bool is_shell(const struct action *action, const struct location *program,
		     const struct trapped_call *call)
{
	const char *name = path_base(action->exec.path), *real_name = path_base(program->path);

	return (role_is_shell_name(real_name) ||
		(text_index(multi_call_binaries, real_name) >= 0 && role_is_shell_name(name) &&
		 action->exec.argv.count &&
		 text_equal(path_base(action->exec.argv.items[0]), name))) &&
	       location_is_read_only(program, call);
}

/* Returns "node" for both "#!/usr/bin/node" and "#!/usr/bin/env -S node --flag". */
static char *read_interpreter(const struct trapped_call *call, const char *path)
{
	scoped_fd int fd = file_open_regular(call->root, path + 1);
	char line[256] = "", *state;

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0 || !text_starts(line, "#!"))
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	for (char *word = strtok_r(line + 2, " \t", &state); word;
	     word = strtok_r(NULL, " \t", &state))
		if (*word != '-' && !strchr(word, '=') && !text_equal(path_base(word), "env"))
			return xstrdup(path_base(word));
	return NULL;
}

static bool runs_assistant(const struct action *action, const struct trapped_call *call,
			   const struct assistant *assistant)
{
	scoped_location script = { 0 };
	size_t first = 1;

	if (text_equal(action->exec.real_path, assistant->real_path))
		return true;
	if (!text_equal(path_base(action->exec.path), assistant->interpreter))
		return false;
	while (first < action->exec.argv.count && *action->exec.argv.items[first] == '-')
		first++;
	return first < action->exec.argv.count &&
	       resolve_path(&script, call, AT_FDCWD, action->exec.argv.items[first], true) == 0 &&
	       text_equal(script.path, assistant->real_path);
}

static enum role find_role(const struct action *action, const struct location *program,
			   const struct trapped_call *call, struct assistant *assistant)
{
	bool first = !assistant->started;

	assistant->started = true;
	if (call->process->context.role == ROLE_ASSISTANT &&
	    runs_assistant(action, call, assistant))
		return ROLE_ASSISTANT;
	/* A launcher script execs a binary of the same name, which was installed with it. */
	if (call->process->context.role == ROLE_ASSISTANT && location_is_read_only(program, call) &&
	    text_equal(path_base(action->exec.path) + (*path_base(action->exec.path) == '.'),
		       assistant->name))
		return ROLE_ASSISTANT;
	if (is_shell(action, program, call))
		return ROLE_SHELL;
	if (!first && (call->process->context.covered ||
		       !strlist_has(assistant->programs, path_base(action->exec.path)) ||
		       !location_is_read_only(program, call)))
		return ROLE_COMMAND;
	/* A helper that a profile names does not replace the assistant that runs it. */
	if (call->process->context.role == ROLE_ASSISTANT)
		return ROLE_ASSISTANT;
	free(assistant->name);
	free(assistant->real_path);
	free(assistant->interpreter);
	assistant->name = xstrdup(path_base(action->exec.path));
	assistant->real_path = xstrdup(program->path);
	assistant->interpreter = read_interpreter(call, program->path);
	return ROLE_ASSISTANT;
}

/* Returns the path that the call gave, or the real path if the call named only a descriptor. */
static char *given_path(const struct trapped_call *call, int dir, const char *path,
			const char *real)
{
	scoped_free char *directory = *path == '/' ? xstrdup("/") : resolve_directory(call, dir);
	scoped_free char *joined = path_join(directory ? directory : "/", path);
	char *given = path_normalise(joined);

	if (*path && !path_beneath(given, "/proc") && !path_beneath(given, "/dev"))
		return given;
	free(given);
	return xstrdup(real);
}

enum decoded decode_exec(struct action *action, struct allowed_exec *allowed,
			 struct trapped_call *call, struct assistant *assistant)
{
	bool at = call->number == SYS_execveat;
	int dir = at ? (int)call->arguments[0] : AT_FDCWD;
	int flags = at ? (int)call->arguments[4] : 0;
	scoped_free char *path = call_read_path(call, call->arguments[at]);
	scoped_location program = { 0 };

	if (!path || resolve_path(&program, call, dir, path, !(flags & AT_SYMLINK_NOFOLLOW)) < 0)
		return DECODED_FAILURE;
	/*
	 * The supervisor returns these errors itself, so that the file cannot appear after the
	 * check.
	 */
	errno = !program.exists || (!*path && !(flags & AT_EMPTY_PATH))		       ? ENOENT
		: S_ISLNK(program.status.st_mode)				       ? ELOOP
		: !S_ISREG(program.status.st_mode) || !(program.status.st_mode & 0111) ? EACCES
										       : 0;
	if (errno || call_read_argv(call, call->arguments[at + 1], &action->exec.argv) < 0)
		return DECODED_FAILURE;
	*allowed = (struct allowed_exec){ call->thread, call->process->pid, call->process->jail_pid,
					  .named = xstrdup(path), .program = program.status };
	action->type = ACTION_EXEC;
	action->exec.path = given_path(call, dir, path, program.path);
	action->exec.real_path = xstrdup(program.path);
	action->exec.cwd = resolve_directory(call, AT_FDCWD);
	action->exec.role = find_role(action, &program, call, assistant);
	action->covered = call->process->context.covered;
	action->exec.on_socket = action->exec.role == ROLE_SHELL &&
				 text_ends(action->exec.path, "sh") &&
				 decode_leaves_jail(call->process, STDIN_FILENO);
	return DECODED_ACTION;
}
