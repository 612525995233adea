#include "core/secrets/shell_words.h"

#include <ctype.h>

#include "core/util/text.h"

#define DEPTH_MAX 32
#define HERE_DOCUMENTS_MAX 8

struct shell_parser {
	const char *text;
	size_t length, at;
	const struct shell_visitor *visitor;
	int depth;
};

/* The state of the script, or of one command substitution. */
struct shell_level {
	struct shell_command command;
	bool in_word, wants_delimiter;
	struct strlist delimiters; /* Those of the here-documents that start on the next line. */
};

static void parse_script(struct shell_parser *, char closer);

static char peek(const struct shell_parser *parser, size_t ahead)
{
	return (char)(parser->at + ahead < parser->length ? parser->text[parser->at + ahead] : 0);
}

static size_t find_byte(const struct shell_parser *parser, char byte)
{
	const char *found = memchr(parser->text + parser->at, byte, parser->length - parser->at);

	return found ? (size_t)(found - parser->text) : parser->length;
}

static void add_byte(struct shell_command *command, char byte, struct shell_span origin)
{
	size_t count = command->text.length;

	*array_push(command->origins, count) = origin;
	buffer_add_byte(&command->text, byte);
}

/* Consumes `size` bytes, and adds the last. Any byte before it is a backslash. */
static void take(struct shell_parser *parser, struct shell_level *level, size_t size)
{
	add_byte(&level->command, peek(parser, size - 1),
		 (struct shell_span){ parser->at, parser->at + size });
	parser->at += size;
}

static void begin_word(struct shell_level *level)
{
	struct shell_command *command = &level->command;

	if (level->in_word)
		return;
	if (command->count)
		add_byte(command, SHELL_WORD_GAP, (struct shell_span){ 0 });
	array_push(command->words, command->count)->start = command->text.length;
	level->in_word = true;
}

static void end_word(struct shell_level *level)
{
	struct shell_command *command = &level->command;
	struct shell_span *word = level->in_word ? &command->words[command->count - 1] : NULL;

	if (!word)
		return;
	word->end = command->text.length;
	if (level->wants_delimiter && level->delimiters.count < HERE_DOCUMENTS_MAX)
		strlist_add(&level->delimiters, buffer_text(&command->text) + word->start);
	level->in_word = level->wants_delimiter = false;
}

static void end_command(const struct shell_parser *parser, struct shell_level *level)
{
	end_word(level);
	if (level->command.text.length)
		parser->visitor->command(parser->visitor->context, &level->command);
	shell_command_free(&level->command);
}

/* Returns false, having read nothing, if no expansion starts here. */
static bool read_expansion(struct shell_parser *parser, struct shell_level *level,
			   bool only_commands)
{
	bool is_dollar = peek(parser, 0) == '$';
	char next = peek(parser, 1);

	if (peek(parser, 0) == '`' || (is_dollar && next == '(')) {
		parser->at += 1 + is_dollar;
		parse_script(parser, is_dollar ? ')' : '`');
	} else if (!is_dollar || only_commands) {
		return false;
	} else if (next == '{') {
		parser->at = MIN(find_byte(parser, '}') + 1, parser->length);
	} else if (isalpha((unsigned char)next) || next == '_') {
		for (parser->at++;
		     isalnum((unsigned char)peek(parser, 0)) || peek(parser, 0) == '_';)
			parser->at++;
	} else if (isdigit((unsigned char)next) && !parser->visitor->is_prose) {
		parser->at += 2;
	} else {
		return false;
	}
	add_byte(&level->command, SHELL_EXPANSION, (struct shell_span){ 0 });
	return true;
}

static void read_quoted(struct shell_parser *parser, struct shell_level *level, char quote,
			const char *escaped)
{
	for (parser->at++; parser->at < parser->length && peek(parser, 0) != quote;) {
		if (peek(parser, 0) == '\\' && is_one_of(peek(parser, 1), escaped))
			take(parser, level, 2);
		else if ((quote != '"' && !parser->visitor->always_expands) ||
			 !read_expansion(parser, level, quote != '"'))
			take(parser, level, 1);
	}
	parser->at += parser->at < parser->length;
}

static bool is_apostrophe(const struct shell_parser *parser)
{
	size_t letters = 0;

	while (letters < 3 && islower((unsigned char)peek(parser, 1 + letters)))
		letters++;
	return parser->visitor->is_prose && parser->at &&
	       isalpha((unsigned char)parser->text[parser->at - 1]) && letters < 3 &&
	       is_one_of(peek(parser, 1 + letters), " ,.");
}

static void read_word_part(struct shell_parser *parser, struct shell_level *level)
{
	char byte = peek(parser, 0);

	begin_word(level);
	if (byte == '"') {
		read_quoted(parser, level, '"', "\"\\$`");
	} else if (byte == '\'' && !is_apostrophe(parser)) {
		read_quoted(parser, level, '\'', "");
	} else if (byte == '$' && peek(parser, 1) == '\'') {
		parser->at++;
		read_quoted(parser, level, '\'', "'\\");
	} else if (!read_expansion(parser, level, false)) {
		take(parser, level, byte == '\\' && peek(parser, 1) ? 2 : 1);
	}
}

static void read_here_document(struct shell_parser *parser, const char *delimiter)
{
	struct shell_span body = { parser->at, parser->length };
	size_t size = strlen(delimiter);

	while (parser->at < parser->length && body.end == parser->length) {
		size_t line = parser->at, end = find_byte(parser, '\n');

		while (peek(parser, 0) == '\t')
			parser->at++;
		if (end - parser->at == size &&
		    memcmp(parser->text + parser->at, delimiter, size) == 0)
			body.end = line;
		parser->at = MIN(end + 1, parser->length);
	}
	if (parser->visitor->text)
		parser->visitor->text(parser->visitor->context, body, true);
}

static bool shell_follows(const struct shell_parser *parser)
{
	size_t start = 0, end;

	while (is_one_of(peek(parser, start), " \t\n"))
		start++;
	for (end = start; peek(parser, end) > ' ' && !is_one_of(peek(parser, end), ";&|)");)
		end++;
	return shell_is_named(parser->text + parser->at + start, end - start);
}

static void read_operator(struct shell_parser *parser, struct shell_level *level)
{
	char byte = parser->text[parser->at++];

	end_word(level);
	if (byte == '<' && peek(parser, 0) == '<') {
		level->wants_delimiter = peek(parser, 1) != '<';
		parser->at += 1 + is_one_of(peek(parser, 1), "<-");
	} else if (byte != '<' && byte != '>') {
		level->command.feeds_shell = byte == '|' && shell_follows(parser);
		end_command(parser, level);
	}
	if (byte != '\n')
		return;
	for (size_t i = 0; i < level->delimiters.count; i++)
		read_here_document(parser, level->delimiters.items[i]);
	strlist_free(&level->delimiters);
}

static void read_comment(struct shell_parser *parser)
{
	size_t end = find_byte(parser, '\n');

	if (parser->visitor->text)
		parser->visitor->text(parser->visitor->context,
				      (struct shell_span){ parser->at + 1, end }, false);
	parser->at = end;
}

/* Beyond DEPTH_MAX, a substitution is parsed as part of the enclosing level. */
static void parse_script(struct shell_parser *parser, char closer)
{
	struct shell_level level = { 0 };
	size_t parentheses = 0;

	if (parser->depth == DEPTH_MAX)
		return;
	parser->depth++;
	while (parser->at < parser->length) {
		char byte = peek(parser, 0);

		if (closer && byte == closer && (closer == '`' || !parentheses)) {
			parser->at++;
			break;
		}
		parentheses += byte == '(';
		parentheses -= byte == ')' && parentheses;
		if (byte == '\\' && peek(parser, 1) == '\n') {
			parser->at += 2;
		} else if (is_one_of(byte, ";&|()<>\n")) {
			read_operator(parser, &level);
		} else if ((unsigned char)byte <= ' ' && byte != SHELL_EXPANSION) {
			end_word(&level);
			parser->at++;
		} else if (byte == '#' && !level.in_word && !parser->visitor->is_prose) {
			read_comment(parser);
		} else {
			read_word_part(parser, &level);
		}
	}
	end_command(parser, &level);
	strlist_free(&level.delimiters);
	parser->depth--;
}

void shell_split(const char *text, size_t length, const struct shell_visitor *visitor)
{
	parse_script(&(struct shell_parser){ text, length, .visitor = visitor }, 0);
}

bool shell_is_named(const char *word, size_t length)
{
	static const char *const names[] = { "sh",  "bash", "dash", "zsh",  "ksh", "mksh", "ash",
					     "csh", "tcsh", "fish", "eval", "ssh", NULL };
	const char *slash = memrchr(word, '/', length), *name = slash ? slash + 1 : word;
	char copy[8] = "";

	if (word + length - name < (ptrdiff_t)sizeof(copy))
		memcpy(copy, name, (size_t)(word + length - name));
	return text_index(names, copy) >= 0;
}

void shell_command_free(struct shell_command *command)
{
	buffer_free(&command->text);
	free(command->words);
	free(command->origins);
	*command = (struct shell_command){ 0 };
}
