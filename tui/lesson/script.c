#include "tui/lesson/script.h"

#include <ctype.h>

#include "core/store/directories.h"
#include "tui/lesson/lesson.h"

#define INDENT 2

enum lesson_step { STEP_TELL, STEP_SAY, STEP_HINT, STEP_WAIT, STEP_RUN };

/* For each name, profiles/demos/player.sh has a function step_NAME. */
static const char *const step_names[] = { "tell", "say", "hint", "wait", "run", NULL };

struct script_writer {
	struct buffer *out;
	const struct keymap *keymap;
	size_t columns;
};

static const struct node *action_of(const struct node *step)
{
	node_foreach(item, step)
		if (text_index(step_names, item->key) >= 0)
			return item;
	return NULL;
}

/* Appends "Ctrl-\ and then y", or just the key if it needs no prefix. */
static void add_keys(struct buffer *out, const struct keymap *keymap, enum act act)
{
	if (!keymap->keys[act][0]) {
		buffer_printf(out, "the key that you give %s", bindings[act].name);
		return;
	}
	if (bindings[act].group == GROUP_PROMPT || bindings[act].group == GROUP_SESSION) {
		buffer_add_text(out, key_text(keymap->prefix).text);
		if (out->length > 1)
			out->data[0] = (char)toupper((unsigned char)out->data[0]);
		buffer_add_text(out, " and then ");
	}
	buffer_add_text(out, key_text(keymap->keys[act][0]).text);
}

static char *with_keys(const char *text, const struct keymap *keymap)
{
	char *result = xstrdup(text);

	for (enum act act = ACT_NONE + 1; act < ACTS; act++) {
		scoped_free char *name = binding_name(act), *gap = xasprintf("{key:%s}", name);
		scoped_buffer keys = { 0 };

		add_keys(&keys, keymap, act);
		text_replace(&result, gap, buffer_text(&keys));
	}
	return result;
}

static int check_keys(const struct node *prose, struct error *err)
{
	scoped_free char *text = NULL;
	struct keymap keymap;
	const char *left;

	keymap_init(&keymap);
	text = with_keys(prose->text, &keymap);
	left = strstr(text, "{key:");
	return left ? node_error(prose, err, "%.*s} names no key; 'fumehood keys' lists them",
				 (int)strcspn(left, "}"), left)
		    : 0;
}

static int check_steps(const struct node *steps, struct error *err)
{
	if (steps && node_expect(steps, NODE_LIST, err) < 0)
		return -1;
	node_foreach(step, steps) {
		const struct node *action = action_of(step);
		bool runs = action && text_equal(action->key, "run");

		if (!action)
			return node_expect_keys(step, step_names, err) < 0
				       ? -1
				       : node_error(step, err, "a step is empty");
		if (node_expect_keys(step, runs ? NAMES("run", "then", "else") : NAMES(action->key),
				     err) < 0)
			return error_hint(err, "each step starts with a dash of its own");
		if (node_expect(action, NODE_SCALAR, err) < 0 ||
		    (!runs && check_keys(action, err) < 0) ||
		    check_steps(node_get(step, "then"), err) < 0 ||
		    check_steps(node_get(step, "else"), err) < 0)
			return -1;
	}
	return 0;
}

int script_check(const struct lesson *lesson, struct error *err)
{
	return check_steps(lesson_get(lesson, "steps"), err);
}

static void add_word(struct buffer *out, const char *text)
{
	scoped_free char *word = xstrdup(text);

	text_replace(&word, "'", "'\\''");
	buffer_printf(out, " '%s'", word);
}

/* For `run`, the first argument is the command. The other arguments are the lines to show. */
static void add_call(const struct script_writer *writer, const struct node *action)
{
	enum lesson_step kind = (enum lesson_step)text_index(step_names, action->key);
	scoped_free char *text =
		kind == STEP_RUN ? xstrdup(action->text) : with_keys(action->text, writer->keymap);
	scoped_strlist lines = { 0 };

	buffer_printf(writer->out, "step_%s", action->key);
	if (kind == STEP_RUN)
		add_word(writer->out, text);
	lesson_wrap_text(&lines, text, kind == STEP_RUN ? SIZE_MAX : writer->columns - INDENT);
	for (size_t i = 0; i < lines.count; i++)
		add_word(writer->out, lines.items[i]);
	buffer_add_byte(writer->out, '\n');
}

static void add_steps(const struct script_writer *writer, const struct node *steps)
{
	node_foreach(step, steps) {
		bool branches = step->count > 1;

		buffer_add_text(writer->out, branches ? "if " : "");
		add_call(writer, action_of(step));
		if (!branches)
			continue;
		buffer_add_text(writer->out, "then :\n");
		add_steps(writer, node_get(step, "then"));
		buffer_add_text(writer->out, "else :\n");
		add_steps(writer, node_get(step, "else"));
		buffer_add_text(writer->out, "fi\n");
	}
}

int script_write(struct buffer *out, const struct lesson *lesson, const struct keymap *keymap,
		 size_t columns, struct error *err)
{
	scoped_free char *player = directory_shipped("profiles/demos/player.sh", err);

	if (!player || yaml_file_read(out, player, err) < 0)
		return -1;
	buffer_add_byte(out, '\n');
	add_steps(&(struct script_writer){ out, keymap, columns }, lesson_get(lesson, "steps"));
	buffer_add_text(out, "exit 0\n");
	return 0;
}
