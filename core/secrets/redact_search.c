/*
 * One cheap pass finds the offsets at which a secret may start. Only text with such an offset is
 * parsed into shell commands. Passwords are searched for inside one command at a time, so that no
 * match spans a shell operator.
 */
#include "core/secrets/redact_search.h"

#include <ctype.h>

#include "core/util/encoding.h"

#define DEPTH_MAX 8
#define VALUE_START_LENGTH 3
#define KEY_RUN_MIN 40
#define KEY_PART_MIN 20
#define PATH_VALUE_MIN 20
#define OPEN_LINE_MAX 4096
#define NAME_MAX_LENGTH 128
#define LOOK_BACK_MAX 1024
#define PREFIX_KINDS (SECRET_BEFORE | SECRET_OPTION)

bool looks_random(const char *word, size_t length)
{
	size_t lower = 0, upper = 0, digits = 0;

	for (size_t i = 0; i < length; i++) {
		lower += !!islower((unsigned char)word[i]);
		upper += i && isupper((unsigned char)word[i]);
		digits += !!isdigit((unsigned char)word[i]);
	}
	return !!lower + !!upper + !!digits >= 2;
}

static void add_find(struct secret_search *search, const char *name, size_t start, size_t end)
{
	if (!index_is_exempt(search->redactor, search->text + start, end - start))
		spans_add(search->finds, name, start, end);
}

static void add_password(struct secret_search *search, const char *name, size_t start, size_t end)
{
	const char *text = search->text + start;
	size_t stars = 0;

	while (start + stars < end && text[stars] == '*')
		stars++;
	if (start + stars < end &&
	    !memmem(text, MIN(end - start, sizeof(REDACTED)), REDACTED_WORD, strlen(REDACTED_WORD)))
		add_find(search, name, start, end);
}

static void mark_undecided(struct secret_search *search, size_t at)
{
	search->open = MIN(search->open, at);
}

/* Returns where the value ends, or 0. Its spaces may be the gaps between a command's words. */
static size_t match_value(const struct secret_search *search, size_t at, const char *value)
{
	for (; *value && at < search->length; at++) {
		char byte = search->text[at];

		if (byte == *value || (byte == SHELL_WORD_GAP && *value == ' '))
			value++;
		else if (byte != '\r' || *value != '\n')
			return 0;
	}
	return *value ? 0 : at;
}

/*
 * Adds the known values that start here. Returns whether one starts here but then differs, which
 * shell quoting can cause.
 */
static bool find_values(struct secret_search *search, size_t at)
{
	char key[VALUE_START_LENGTH];
	size_t size = 0, limit = MIN(search->length, at + 4 * sizeof(key));
	bool differs = false;

	for (size_t i = at; i < limit && size < sizeof(key); i++)
		if (!is_filler(search->text[i]))
			key[size++] = search->text[i];
	if (size < sizeof(key))
		return false;
	for (const struct indexed_value *known =
		     search->redactor->by_first_byte[(unsigned char)*key];
	     known; known = known->next) {
		size_t end;

		if (memcmp(key, known->compact, sizeof(key)) != 0 ||
		    (search->form == REDACT_PATH && known->length < PATH_VALUE_MIN))
			continue;
		end = match_value(search, at, known->value);
		spans_add(search->finds, known->name, at, end);
		differs |= !end;
	}
	return differs;
}

/* A script is searched as it is written, and not again as commands, which have lost their syntax.
 */
static void find_weak_password(struct secret_search *search, const struct secret_query *query)
{
	const struct known_value *known;
	struct secret_match match;

	if (!search->redactor->has_weak_password || search->form == REDACT_FILE ||
	    search->form == REDACT_PATH || (search->command && search->command->origins))
		return;
	known = known_values_find_weak(search->redactor->shared, query, &match);
	if (known && !match.is_open && !known_value_may_be_command(known))
		spans_add(search->finds, known->name, match.secret.offset,
			  match.secret.offset + match.secret.length);
}

/* Returns the end of a private key, or `at` if the header has no line of base64 after it. */
static size_t key_end(struct secret_search *search, size_t at)
{
	const char *key = search->text + at;
	size_t limit = MIN(search->length - at, SPANS_REACH), run = 0, body_end = 0;
	const char *last = memmem(key, limit, "-----END ", strlen("-----END "));
	const char *close =
		last ? memmem(last + 5, limit - (size_t)(last + 5 - key), "-----", 5) : NULL;

	if (search->may_go_on && !close && limit < SPANS_REACH)
		mark_undecided(search, at);
	limit = close ? (size_t)(close + 5 - key) : limit;
	for (size_t i = 0; i < limit; i++) {
		run = base64_digit(key[i]) >= 0 && key[i] != '-' ? run + 1 : 0;
		body_end = run >= KEY_RUN_MIN ? i + 1 : body_end;
	}
	/* A template with ${...} in it, such as a decoy's, is not a key. */
	if (close && memmem(key, limit, "${", 2))
		return at;
	return at + (body_end && close ? limit : body_end);
}

/*
 * Except in a file, only the base64 is masked. Otherwise a fake key could hide commands inside it.
 */
static void find_key(struct secret_search *search, const char *name, size_t at)
{
	size_t end = at < search->key_until ? at : key_end(search, at);

	search->key_until = MAX(search->key_until, end);
	if (search->form == REDACT_FILE) {
		spans_add(search->finds, name, at, end);
		return;
	}
	for (size_t start = at; start < end; start = ++at) {
		while (at < end && search->text[at] != '-' &&
		       (base64_digit(search->text[at]) >= 0 || search->text[at] == '='))
			at++;
		if (at - start >= KEY_PART_MIN || looks_random(search->text + start, at - start))
			add_find(search, name, start, at);
	}
}

static const struct shell_span *word_at(const struct shell_command *command, size_t at)
{
	size_t low = 0, high = command->count - 1;

	while (low < high) {
		size_t middle = low + (high - low + 1) / 2;

		if (command->words[middle].start <= at)
			low = middle;
		else
			high = middle - 1;
	}
	return &command->words[low];
}

/* Whether the password is preceded in its word only by a variable's, option's or header's name. */
static bool is_whole_value(const struct secret_search *search, const struct shell_span *word,
			   size_t lead, size_t value)
{
	bool is_header = false;

	if (value - word->start > NAME_MAX_LENGTH)
		return false;
	for (size_t at = word->start; at < value; at++) {
		char byte = search->text[at];

		is_header |= at >= lead && byte == ':';
		if (!is_header && (isspace((unsigned char)byte) || is_one_of(byte, "?&;{(\"'")))
			return false;
	}
	return true;
}

/*
 * Inside a longer text, such as a query or a message, a password ends at anything that could be
 * syntax.
 */
static struct shell_span inner_value(const char *text, size_t start, size_t limit)
{
	char quote = (char)(is_one_of(text[start], "\"'") ? text[start++] : 0);
	size_t end = start;

	while (end < limit && text[end] != '\n' && text[end] != '`' &&
	       !(text[end] == '$' && is_one_of(text[end + 1], "({")) &&
	       (quote ? text[end] != quote
		      : !isspace((unsigned char)text[end]) && !is_one_of(text[end], ";&|<>()\"'")))
		end++;
	return (struct shell_span){ start, end };
}

/* Maps the end of the first `count` bytes of a command's text to an offset in its source. */
static size_t source_offset(const struct secret_search *search, size_t count)
{
	return search->command->origins ? search->command->origins[count - 1].end : count;
}

static char source_byte(const struct secret_search *search, size_t offset)
{
	const struct secret_search *source = search->command->origins ? search->source : search;

	return (char)(offset < source->length ? source->text[offset] : 0);
}

/*
 * Whether a quote opens a string. In a program it may also close one, or be in a regular
 * expression.
 */
static bool opens_string(const struct secret_search *search, size_t quote)
{
	const char *text = search->text;
	size_t quotes = 0, at = quote;

	while (at && quote - at < LOOK_BACK_MAX && text[--at] != '\n')
		quotes += text[at] == text[quote] && !(at && text[at - 1] == '\\');
	for (at = quote; at && quote - at < NAME_MAX_LENGTH &&
			 (isalnum((unsigned char)text[at - 1]) || is_one_of(text[at - 1], "_="));)
		at--;
	return quotes % 2 == 0 && !(at && is_one_of(text[at - 1], "/^"));
}

/* Returns the delimiter of the expression around `at`, such as the slash in s/a/b/, or 0. */
static char pattern_delimiter(const struct secret_search *search, const struct shell_span *word,
			      size_t at)
{
	const char *text = search->text + (search->is_code ? 0 : word->start);
	size_t length = MIN((size_t)(search->text + at - text), LOOK_BACK_MAX);

	if (*text == 's' && is_one_of(text[1], "/#,@:!%~|"))
		return text[1];
	if (memchr(text, '?', length)) /* A URL's query. */
		return 0;
	return (search->is_code && memchr(text, '/', length)) || *text == '^' ||
			       text_starts(text, "/^")
		       ? '/'
		       : 0;
}

/* Returns where a literal ends in a program or a pattern, or `start` for any other expression. */
static size_t literal_end(struct secret_search *search, size_t start, size_t limit, char delimiter)
{
	size_t end = start, next = source_offset(search, start);
	char byte = source_byte(search, next);

	if (search->command->origins && search->is_code && is_one_of(byte, "\"'")) {
		if (!opens_string(search->source, next))
			return start;
		while (end < limit && search->text[end] != '\n' &&
		       (end == start || source_byte(search, source_offset(search, end)) != byte))
			end++;
		return end;
	}
	while (end < limit && (byte = search->text[end]) != delimiter &&
	       (unsigned char)byte > ' ' && !is_one_of(byte, ";&|<>(){}[]\"'`*^,") &&
	       source_byte(search, source_offset(search, end)) != '\\')
		end++;
	search->split_until = end;
	next = source_offset(search, end);
	byte = source_byte(search, next);
	if (is_one_of(byte, "([*") || is_one_of(search->text[start], ".+") ||
	    (byte == ' ' && is_one_of(source_byte(search, next + 1), "(\"'")))
		return start;
	return end;
}

/* Whether the value is a function call, as in token=read(file). */
static bool is_call(const struct secret_search *search, struct shell_span value)
{
	return source_byte(search, source_offset(search, value.end)) == '(';
}

/* Finds the password that follows a match such as `--password=`. */
static void find_value_after(struct secret_search *search, const struct secret_match *match)
{
	size_t lead = match->secret.offset, start = lead + match->secret.length;
	const struct shell_span *word = word_at(search->command, start);
	struct shell_span value = { start, word->end };
	char delimiter;

	if (start >= word->end || (match->kind == SECRET_OPTION &&
				   search->text[word_at(search->command, lead)->start] != '-'))
		return;
	delimiter = pattern_delimiter(search, word, start);
	if (search->text[start - 1] == '=' && (search->is_code || delimiter)) {
		if (lead < search->split_until)
			return;
		value.end = literal_end(search, start, word->end, delimiter);
	} else if (is_whole_value(search, word, lead, start)) {
		const char *line_end = memchr(search->text + start, '\n', word->end - start);

		value.end = line_end ? (size_t)(line_end - search->text) : word->end;
		if (is_call(search, value))
			return;
	} else if (lead >= search->split_until) {
		value = inner_value(search->text, start, word->end);
	} else {
		return;
	}
	search->split_until = MAX(search->split_until, value.end);
	add_password(search, match->secret.name, value.start, value.end);
}

static void search_text(struct secret_search *search);

static void add_shifted(struct spans *out, const struct spans *finds, size_t shift)
{
	array_foreach(const struct secret, find, finds->finds, finds->count)
		spans_add(out, find->name, shift + find->offset,
			  shift + find->offset + find->length);
}

/* Searches a part of the text by itself. */
static void search_part(const struct secret_search *outer, struct shell_span part,
			enum redact_form form, bool in_here_document)
{
	scoped_spans finds = { 0 };

	search_text(&(struct secret_search){ outer->redactor, &finds, outer->text + part.start,
					     part.end - part.start, form, .depth = outer->depth + 1,
					     .is_code = outer->is_code,
					     .in_here_document = in_here_document });
	add_shifted(outer->finds, &finds, part.start);
}

/* Tracks how the remaining words of a command will be interpreted. */
struct word_context {
	bool is_shell;	   /* They are joined into a script, as by ssh and eval. */
	bool is_program;   /* They are a program, as awk's are. */
	bool is_language;  /* The word after -c or -e is a program. */
	bool has_settings; /* The word after -c is a setting, as for git. */
	bool expects_code;
};

static void note_word(struct word_context *reader, const char *word, size_t length)
{
	static const char *const joiners[] = { "eval", "ssh", "watch", "trap", "tmux", NULL };
	static const char *const programs[] = { "awk", "gawk", "mawk", "sed", "jq", NULL };
	static const char *const languages[] = { "python", "node", "perl", "ruby",
						 "php",	   "psql", "lua",  NULL };
	const char *slash = memrchr(word, '/', length), *base = slash ? slash + 1 : word;
	char name[16] = "";

	if (*word == '-' && length < sizeof(name)) {
		memcpy(name, word, length);
		reader->expects_code |= text_equal(name, "--command") ||
					text_equal(name, "--eval") ||
					(name[1] != '-' && length <= 4 && !reader->has_settings &&
					 strpbrk(name, reader->is_language ? "cer" : "c"));
		return;
	}
	reader->expects_code = false;
	memcpy(name, base, MIN((size_t)(word + length - base), sizeof(name) - 1));
	reader->is_shell |= text_index(joiners, name) >= 0;
	reader->is_program |= text_index(programs, name) >= 0;
	if (shell_is_named(word, length))
		reader->is_language = reader->has_settings = false;
	for (const char *const *language = languages; *language; language++)
		reader->is_language |= text_starts(name, *language);
	reader->has_settings |= text_equal(name, "git");
}

static bool has_syntax(const char *word, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (is_one_of(word[i], " \t\n;&|<>()`$'\"\\"))
			return true;
	return false;
}

/* A word that is itself code is searched as code, and then blanked in the command's text. */
static void search_code_words(const struct secret_search *search, char *blanked)
{
	const struct shell_command *command = search->command;
	struct word_context reader = { .is_shell = command->feeds_shell };

	for (size_t i = 0; i < command->count; i++) {
		const struct shell_span word = command->words[i];
		const char *text = search->text + word.start;
		size_t length = word.end - word.start;
		struct secret_search part = *search;

		part.is_code = reader.is_program || reader.is_language;
		if ((reader.is_shell || reader.is_program ||
		     (reader.expects_code && *text != '-')) &&
		    (has_syntax(text, length) || (part.is_code && memchr(text, '=', length)))) {
			search_part(&part, word, part.is_code ? REDACT_TEXT : REDACT_SCRIPT, false);
			memset(blanked + word.start, SHELL_EXPANSION, length);
		}
		note_word(&reader, text, length);
	}
}

void search_command(struct secret_search *outer, const struct shell_command *command)
{
	scoped_buffer blanked = { 0 };
	scoped_spans finds = { 0 };
	struct secret_search search = { outer->redactor,
					&finds,
					command->text.data,
					command->text.length,
					REDACT_SCRIPT,
					command,
					outer,
					outer->depth,
					.is_code = outer->is_code };

	buffer_add(&blanked, search.text, search.length);
	search_code_words(&search, blanked.data);
	search.text = blanked.data;
	secrets_locate(search.redactor->scanner, search.text, search.length, search_at, &search);
	spans_merge(&finds);
	array_foreach(const struct secret, find, finds.finds, finds.count) {
		for (size_t at = find->offset; at < find->offset + find->length; at++) {
			const struct shell_span origin =
				command->origins ? command->origins[at]
						 : (struct shell_span){ at, at + 1 };

			if (command->text.data[at] != SHELL_EXPANSION || !command->origins)
				spans_add(outer->finds, find->name, origin.start, origin.end);
		}
	}
}

static void on_command(void *search, const struct shell_command *command)
{
	search_command(search, command);
}

static void on_text(void *search, struct shell_span span, bool is_here_document)
{
	search_part(search, span, REDACT_TEXT, is_here_document);
}

static void split(const struct secret_search *outer, struct shell_span span)
{
	scoped_spans finds = { 0 };
	struct secret_search search = { outer->redactor,	  &finds,
					outer->text + span.start, span.end - span.start,
					.depth = outer->depth,	  .is_code = outer->is_code };

	if (search.depth >= DEPTH_MAX)
		return;
	shell_split(search.text, search.length,
		    &(struct shell_visitor){ on_command, on_text, &search,
					     outer->form == REDACT_TEXT, outer->in_here_document });
	add_shifted(outer->finds, &finds, span.start);
}

static void split_line(struct secret_search *search, size_t at)
{
	const char *start = memrchr(search->text, '\n', at);
	const char *end = memchr(search->text + at, '\n', search->length - at);

	search->split_until = end ? (size_t)(end - search->text) : search->length;
	split(search, (struct shell_span){ start ? (size_t)(start + 1 - search->text) : 0,
					   search->split_until });
}

static unsigned int kinds_for(const struct secret_search *search)
{
	if (search->command)
		return UINT_MAX;
	if (search->form == REDACT_SCRIPT)
		return SECRET_TOKEN;
	return SECRET_TOKEN | SECRET_NAMED | (search->form == REDACT_TEXT ? SECRET_PASSWORD : 0);
}

static void take_match(struct secret_search *search, const struct secret_match *match)
{
	const struct secret *find = &match->secret;
	size_t end = find->offset + find->length;

	if (match->kind == SECRET_PASSWORD && search->is_code && find->offset &&
	    is_one_of(search->text[find->offset - 1], "\"'") &&
	    !opens_string(search, find->offset - 1))
		return;
	if (match->kind & PREFIX_KINDS)
		find_value_after(search, match);
	else if (match->kind == SECRET_PASSWORD)
		add_password(search, find->name, find->offset, end);
	else if (find->length < 5 || memcmp(search->text + find->offset, "-----", 5) != 0)
		add_find(search, find->name, find->offset, end);
	else if (search->command || search->form != REDACT_SCRIPT)
		find_key(search, find->name, find->offset);
}

void search_at(void *context, size_t at)
{
	struct secret_search *search = context;
	struct secret_scanner *scanner = search->redactor->scanner;
	struct secret_query query = { search->text, search->length, at, kinds_for(search),
				      search->may_go_on && search->length - at < SPANS_REACH };
	struct secret_match matches[SECRET_MATCHES_MAX];
	size_t count = secrets_match(scanner, &query, matches);
	bool may_be_quoted = find_values(search, at);

	search->has_start = true;
	find_weak_password(search, &query);
	for (size_t i = 0; i < count; i++) {
		if (matches[i].is_open)
			mark_undecided(search, at);
		else
			take_match(search, &matches[i]);
	}
	if (search->form != REDACT_TEXT || at < search->split_until ||
	    !(may_be_quoted || secrets_kinds_at(scanner, &query) & PREFIX_KINDS) ||
	    search->length - at < SECRET_START_LENGTH)
		return;
	split_line(search, at);
	if (search->may_go_on && search->split_until == search->length)
		mark_undecided(search,
			       MAX(at, search->length - MIN(search->length, OPEN_LINE_MAX)));
}

static void search_text(struct secret_search *search)
{
	secrets_locate(search->redactor->scanner, search->text, search->length, search_at, search);
	if (search->form == REDACT_SCRIPT && search->has_start)
		split(search, (struct shell_span){ 0, search->length });
}

void redact_find(struct redactor *self, struct spans *finds, const char *text, size_t length,
		 enum redact_form form)
{
	index_update(self, text, length);
	search_text(&(struct secret_search){ self, finds, text, length, .form = form });
	spans_merge(finds);
}
