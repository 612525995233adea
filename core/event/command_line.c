#include "core/event/command_line.h"

#include <ctype.h>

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

void command_line_add(struct buffer *out, const struct action *action)
{
	const char *script = command_line_script(action);
	const char *command = action->exec.label;

	if (script && *script)
		buffer_add_text(out, command && *command ? command : script);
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
