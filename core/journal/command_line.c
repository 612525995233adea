#include "core/journal/command_line.h"

#include "core/base/path.h"

const char *command_line_script(const struct action *action)
{
	bool has_script = false;

	if (action->role != ROLE_SHELL || !text_ends(path_base(action->path), "sh"))
		return NULL;
	for (size_t i = 1; i < action->argv.count; i++) {
		const char *word = action->argv.items[i];

		if (*word != '-')
			return has_script ? word : NULL;
		has_script |= word[1] != '-' && strchr(word, 'c');
	}
	return NULL;
}

static char *read_shell_word(const char *at)
{
	scoped_buffer word = { 0 };
	char quote = 0;

	for (; *at && (quote || *at != ' '); at++) {
		if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '\'' || *at == '"'))
			quote = *at;
		else if (*at == '\\' && at[1] &&
			 (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
			buffer_add_byte(&word, *++at);
		else
			buffer_add_byte(&word, *at);
	}
	return buffer_take(&word);
}

/* Claude Code: SET-UP && eval 'COMMAND' < /dev/null && pwd -P >| FILE */
static char *unwrap_eval(const char *script)
{
	const char *start = strstr(script, "&& eval ");

	return start && strstr(start, "&& pwd -P") ? read_shell_word(start + strlen("&& eval "))
						   : NULL;
}

/* Gemini CLI: shopt ...; then a subshell whose first line is a trap. */
static char *unwrap_subshell(const char *script)
{
	const char *trap = text_starts(script, "shopt ") ? strstr(script, "trap ") : NULL;
	const char *start = trap ? strchr(trap, '\n') : NULL, *end = NULL;

	for (const char *at = start; at && (at = strstr(at + 1, "\n)"));)
		end = at;
	return end ? xstrndup(start + 1, (size_t)(end - start - 1)) : NULL;
}

/* Codex: variables put back from a snapshot, then exec 'SHELL' -c 'COMMAND' */
static char *unwrap_exec(const char *script)
{
	const char *last = strstr(script, "shell_snapshots/") ? strstr(script, "\nexec '") : NULL;
	const char *start = last ? strstr(last, "' -") : NULL;

	start = start ? strchr(start + 2, ' ') : NULL;
	return start ? read_shell_word(start + 1) : NULL;
}

char *command_line_unwrap(const char *script)
{
	char *command = unwrap_exec(script);

	command = command ? command : unwrap_eval(script);
	return command ? command : unwrap_subshell(script);
}

bool command_line_is_housekeeping(const char *assistant, const struct action *action)
{
	static const char *const wrapping[] = { "claude", "gemini", NULL };
	static const char *const plain[] = { "codex", "opencode", NULL };
	const char *script = command_line_script(action);
	scoped_free char *command = script ? command_line_unwrap(script) : NULL;

	if (text_index(wrapping, assistant) >= 0)
		return !command;
	if (text_index(plain, assistant) >= 0)
		return !script || (!command && (text_starts(script, "__codex_") ||
						strstr(script, "shell_snapshots/")));
	return action->role == ROLE_ASSISTANT;
}

void command_line_add(struct buffer *out, const struct action *action)
{
	const char *script = command_line_script(action);
	scoped_free char *command = script ? command_line_unwrap(script) : NULL;

	if (script && *script)
		buffer_add_text(out, command && *command ? command : script);
	else
		action_add_subject(out, action);
}
