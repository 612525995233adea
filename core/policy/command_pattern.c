#include "core/policy/command_pattern.h"

#include "core/policy/glob.h"

#define BLANKS " \t\n"

int command_pattern_parse(struct strlist *words, const char *pattern, struct error *err)
{
	const char *at = pattern;

	while (*(at += strspn(at, BLANKS))) {
		struct buffer word = { 0 };
		char quote = 0;

		for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
			if (*at == '\\' && at[1])
				buffer_add(&word, at++, 2);
			else if (*at == quote)
				quote = 0;
			else if (!quote && (*at == '"' || *at == '\''))
				quote = *at;
			else
				buffer_add_byte(&word, *at);
		}
		strlist_adopt(words, buffer_take(&word));
		if (quote)
			return error_set(err, "'%s' has an unclosed quote", pattern);
	}
	if (!words->count)
		return error_set(err, "a command pattern is empty");
	if (strchr(words->items[0], '/'))
		return error_set(err,
				 "'%s' starts with a path, and would never match; give the "
				 "program's name alone",
				 pattern);
	return 0;
}

/* reached[i] says that the words so far can end just before argv[i]. */
static bool advance(bool *reached, const char *word, const struct strlist *argv, bool skip_options)
{
	bool any = false;

	for (size_t i = 1; skip_options && i < argv->count; i++) {
		if (reached[i] && argv->items[i][0] == '-')
			reached[i + 1] = reached[MIN(i + 2, argv->count)] = true;
	}
	for (size_t i = argv->count; i > 1; i--) {
		reached[i] = reached[i - 1] && glob_matches(word, argv->items[i - 1]);
		any |= reached[i];
	}
	reached[1] = false;
	return any;
}

bool command_pattern_match(const struct strlist *words, const char *name,
			   const struct strlist *argv, bool skip_options)
{
	bool open_ended = text_equal(words->items[words->count - 1], "*");
	size_t end = MAX(argv->count, 1);
	scoped_free bool *reached = NULL;

	if (!glob_matches(words->items[0], name))
		return false;
	reached = xcalloc(end + 1, sizeof(bool));
	reached[1] = true;
	for (size_t i = 1; i < words->count - open_ended; i++)
		if (!advance(reached, words->items[i], argv, skip_options))
			return false;
	return open_ended || reached[end];
}

void command_pattern_add_exact(struct buffer *out, const char *name, const struct strlist *argv)
{
	glob_add_literal(out, name);
	for (size_t i = 1; i < argv->count; i++) {
		buffer_add_text(out, *argv->items[i] ? " " : " ''");
		glob_add_literal(out, argv->items[i]);
	}
}

size_t command_pattern_command_length(const char *line)
{
	const char *at = line;

	for (char quote = 0; *at; at++) {
		if (*at == '\\' && at[1])
			at++;
		else if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		else if (!quote && strchr("|&;", *at) && at > line && at[-1] != '>')
			break;
	}
	return (size_t)(at - line);
}
