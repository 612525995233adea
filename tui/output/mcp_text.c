#include "tui/output/mcp_text.h"

#include "core/event/describe_mcp.h"
#include "core/review/word_diff.h"
#include "core/workspace/text_diff.h"

#define CONTEXT_LINES 2
#define SHORT_VALUE_MAX 200

/* A field that may take several lines. Only the first has the label. */
struct field {
	const struct line_sink *sink;
	const char *label;
};

static void add_line(struct field *field, enum look look, const char *text, const bool *changed)
{
	field->sink->add(field->sink->context,
			 &(struct labelled_line){ field->label, look, text, changed });
	field->label = "";
}

/* Blank lines are left out if there is no prefix, since they could push the rest out of sight. */
static void add_lines(struct field *field, enum look look, const char *prefix, const char *text)
{
	for (size_t length; *text; text += length + (text[length] == '\n')) {
		scoped_free char *line = NULL;

		length = strcspn(text, "\n");
		line = xasprintf("%s%.*s", prefix, (int)length, text);
		if (line[strspn(line, " ")])
			add_line(field, look, line, NULL);
	}
}

static void add_field(const struct line_sink *sink, const char *label, enum look look,
		      const char *text)
{
	add_lines(&(struct field){ sink, label }, look, "", text ?: "");
}

/* The lines of a text have a mark, so that none can pass for another argument. */
static void add_argument(struct field *field, const char *key, const json_t *value)
{
	const char *text = json_string_value(value);
	bool has_lines = text && strchr(text, '\n') && strlen(text) == json_string_length(value);
	scoped_json *name = json_string(key);
	scoped_buffer line = { 0 };

	if (text_is_variable(key, "-."))
		buffer_add_text(&line, key);
	else
		mcp_add_json(&line, name, 0);
	buffer_add_text(&line, ": ");
	if (!has_lines)
		mcp_add_json(&line, value, 0);
	add_line(field, LOOK_TEXT, line.data, NULL);
	if (has_lines)
		add_lines(field, LOOK_TEXT, "| ", text);
}

/* A description is often one long line, so it is compared by sentences. */
static void split_description(struct text *out, const json_t *definition)
{
	for (const char *at = field_text(definition, "description"); *at; at++) {
		bool ends_sentence = is_one_of(*at, ".!?") && at[1] == ' ';

		buffer_add_byte(&out->bytes, *at);
		if (ends_sentence || (!at[1] && *at != '\n'))
			buffer_add_byte(&out->bytes, '\n');
		at += ends_sentence;
	}
	text_split(out);
}

static void split_json(struct text *out, const json_t *value)
{
	mcp_add_json(&out->bytes, value, JSON_INDENT(1) | JSON_SORT_KEYS);
	buffer_add_text(&out->bytes, out->bytes.length ? "\n" : "");
	text_split(out);
}

static void split_schema(struct text *out, const json_t *definition)
{
	split_json(out, json_object_get(definition, "inputSchema"));
}

static void split_rest(struct text *out, const json_t *definition)
{
	scoped_json *rest = json_copy((json_t *)definition);

	json_object_del(rest, "description");
	json_object_del(rest, "inputSchema");
	split_json(out, rest);
}

static char *signed_line(char sign, const struct text *text, size_t index)
{
	size_t length;
	const char *line = text_lines(text, index, 1, &length);

	return xasprintf("%c %.*s", sign, (int)length - 1, line);
}

/* One side of an edit. */
struct edit_side {
	const struct text *text;
	size_t start, count;
};

static void add_side(struct field *field, char sign, struct edit_side own, struct edit_side other)
{
	for (size_t i = 0; i < own.count; i++) {
		scoped_free char *line = signed_line(sign, own.text, own.start + i);
		scoped_free char *partner =
			i < other.count ? signed_line(sign, other.text, other.start + i) : NULL;
		bool changed[WORDS_LINE_MAX];
		bool by_words = partner && words_compare(changed, line, strlen(line), partner,
							 strlen(partner));

		add_line(field, sign == '+' ? LOOK_ADDED : LOOK_REMOVED, line,
			 by_words ? changed : NULL);
	}
}

static void add_context(struct field *field, const struct text *text, size_t from, size_t to,
			bool precedes_edit)
{
	bool has_gap = false;

	for (size_t i = from; i < to; i++) {
		bool is_near = (from && i < from + CONTEXT_LINES) ||
			       (precedes_edit && i + CONTEXT_LINES >= to);
		scoped_free char *line = is_near ? signed_line(' ', text, i) : NULL;

		if (is_near || !has_gap)
			add_line(field, is_near ? LOOK_TEXT : LOOK_FAINT, line ?: "  ...", NULL);
		has_gap |= !is_near;
	}
}

static void add_diff(struct field *field, const struct text *old, const struct text *new)
{
	scoped_edits edits = { 0 };
	struct error err;
	size_t done = 0;

	if (text_diff(&edits, old, new, &err) < 0)
		add_line(field, LOOK_WARNING, err.message, NULL);
	array_foreach(const struct edit, edit, edits.items, edits.count) {
		const struct edit_side removed = { old, edit->old_start, edit->old_count },
				       added = { new, edit->new_start, edit->new_count };

		add_context(field, old, done, edit->old_start, true);
		add_side(field, '-', removed, added);
		add_side(field, '+', added, removed);
		done = edit->old_start + edit->old_count;
	}
	if (edits.count)
		add_context(field, old, done, old->count, false);
}

void mcp_text_change(const struct line_sink *sink, const json_t *pinned, const json_t *definition)
{
	static const struct {
		const char *label;
		void (*split)(struct text *, const json_t *definition);
	} parts[] = { { "Description", split_description },
		      { "Schema", split_schema },
		      { "Definition", split_rest } };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		scoped_text old = { 0 }, new = { 0 };

		parts[i].split(&old, pinned);
		parts[i].split(&new, definition);
		add_diff(&(struct field){ sink, parts[i].label }, &old, &new);
	}
}

static void add_warnings(const struct line_sink *sink, const struct mcp_action *mcp)
{
	scoped_buffer text = { 0 };

	add_field(sink, "Warning", LOOK_WARNING, mcp->warning);
	if (!mcp->pinned)
		return;
	buffer_add_text(&text, "its ");
	mcp_add_changed_parts(&text, mcp->pinned, mcp->definition);
	buffer_add_text(&text, ", from the approved one (-) to the present one (+):");
	add_field(sink, "Changed", LOOK_WARNING, text.data);
	mcp_text_change(sink, mcp->pinned, mcp->definition);
}

static void add_definition(const struct line_sink *sink, const struct mcp_action *mcp)
{
	add_field(sink, "Claims to be", LOOK_TEXT, mcp->read_only ? READ_ONLY_CLAIM : NULL);
	add_field(sink, "Server says", LOOK_TEXT, field_text(mcp->definition, "description"));
}

void mcp_text_request(const struct line_sink *sink, const struct mcp_action *mcp)
{
	struct field arguments = { sink, "Arguments" };
	const char *key;
	json_t *value;

	add_warnings(sink, mcp);
	/* Long values come last, so that they push no short one out of sight. */
	for (int is_long = 0; is_long <= 1; is_long++) {
		json_object_foreach((json_t *)mcp->arguments, key, value) {
			if ((json_dumpb(value, NULL, 0, JSON_ENCODE_ANY) > SHORT_VALUE_MAX) ==
			    is_long)
				add_argument(&arguments, key, value);
		}
	}
	if (mcp->shortened)
		add_line(&arguments, LOOK_WARNING, "They were too long to record in full.", NULL);
	else if (!json_object_size(mcp->arguments))
		add_line(&arguments, LOOK_FAINT, "none", NULL);
	add_definition(sink, mcp);
}

void mcp_text_result(const struct line_sink *sink, const struct mcp_result_event *result)
{
	struct field field = { sink, "Result" };
	scoped_buffer text = { 0 };

	mcp_add_outcome(&text, result);
	add_line(&field, result->is_error ? LOOK_WARNING : LOOK_TEXT, text.data, NULL);
	if (*result->suspicion) {
		buffer_truncate(&text, 0);
		buffer_printf(&text, "Possible prompt injection, by a heuristic: it has %s.",
			      result->suspicion);
		add_line(&field, LOOK_WARNING, text.data, NULL);
	}
	add_lines(&field, LOOK_TEXT, "| ", result->text);
}

struct printer {
	void (*print)(const char *format, ...);
};

static void print_labelled(void *printer, const struct labelled_line *line)
{
	((struct printer *)printer)->print("      %-13s %s", line->label, line->text);
}

void mcp_text_print(const struct action *action, void (*print)(const char *format, ...))
{
	struct printer printer = { print };
	const struct line_sink sink = { print_labelled, &printer };

	if (action->type != ACTION_MCP)
		return;
	add_warnings(&sink, &action->mcp);
	add_definition(&sink, &action->mcp);
}
