#include "core/event/command_line.h"

#include <ctype.h>
#include <limits.h>

#include "core/util/path.h"

const char *command_line_script(const struct action *action)
{
	bool has_script = false;

	if (action->exec.role != ROLE_SHELL || !text_ends(path_base(action->exec.path), "sh"))
		return NULL;
	for (size_t i = 1; i < action->exec.argv.count; i++) {
		const char *word = action->exec.argv.items[i];

		if (*word != '-')
			return has_script ? word : NULL;
		has_script |= word[1] != '-' && strchr(word, 'c');
	}
	return NULL;
}

/* Any first word in parentheses counts, because other characters can look like the mark's. */
static bool resembles_mark(const char *script)
{
	script += strspn(script, " \t\n");
	return *script == '(' && script[strcspn(script, " )")] == ')';
}

bool command_line_is_sshd(const struct action *action)
{
	return action->by_user && action->exec.role == ROLE_SHELL &&
	       role_is_sshd_name(path_base(action->exec.path));
}

void command_line_add(struct buffer *out, const struct action *action)
{
	const char *script = command_line_script(action);
	const char *command = action->exec.label;

	if (script && *script && command && *command)
		script = command;
	if (action->by_user)
		buffer_add_text(out, USER_MARK);
	/* sshd serves sftp and scp itself, and its arguments tell a reader nothing. */
	if (command_line_is_sshd(action))
		buffer_add_text(out, "ssh or sftp connection");
	else if (script && *script && !resembles_mark(script))
		buffer_add_text(out, script);
	else
		action_add_subject(out, action);
}

struct digest command_line_digest(const char *command)
{
	size_t length;

	command += strspn(command, " \t\n");
	for (length = strlen(command); length && isspace((unsigned char)command[length - 1]);)
		length--;
	return hash_bytes(command, length);
}

char *command_line_path(const struct action *action, const char *word)
{
	const char *cwd = action->exec.cwd && *action->exec.cwd == '/' ? action->exec.cwd : "/";
	scoped_free char *joined = path_join(*word == '/' ? "" : cwd, word);

	return path_normalise(joined);
}

void command_line_files(const struct action *action, struct strlist *paths)
{
	static const char *const with_target[] = { "cp", "mv", NULL };
	size_t count = action->exec.argv.count -
		       (text_index(with_target, path_base(action->exec.path)) >= 0 &&
			action->exec.argv.count);

	for (size_t i = 1; i < count && i < FILE_ARGUMENTS_MAX; i++) {
		const char *word = action->exec.argv.items[i],
			   *file = strpbrk(word, "@=")
					   ? strrchr(word, strchr(word, '@') ? '@' : '=') + 1
					   : word;

		if (strnlen(file, PATH_MAX) < PATH_MAX)
			strlist_adopt(paths, command_line_path(action, file));
	}
}

bool command_line_has_option(const struct action *action, const char *letters)
{
	for (size_t i = 1; i < action->exec.argv.count && *action->exec.argv.items[i] == '-'; i++)
		if (action->exec.argv.items[i][1] != '-' &&
		    strpbrk(action->exec.argv.items[i], letters))
			return true;
	return false;
}

const char *command_line_script_file(const struct action *action)
{
	const struct strlist *argv = &action->exec.argv;
	size_t first = 1;

	while (first < argv->count && *argv->items[first] == '-' && argv->items[first][1])
		first++;
	if (first >= argv->count || command_line_has_option(action, "cems") ||
	    text_equal(argv->items[first], "-"))
		return NULL;
	return argv->items[first];
}

bool command_line_runs_stdin(const struct action *action)
{
	return !command_line_script_file(action) && !command_line_has_option(action, "cemVv") &&
	       !strlist_has(&action->exec.argv, "--version");
}
