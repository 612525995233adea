#include "tui/lesson/script.h"

#include <ctype.h>

#include "core/store/directories.h"
#include "tui/lesson/lesson.h"

#define INDENT 2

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

int script_check_step(const struct node *step, struct error *err)
{
	const struct node *action = action_of(step);
	bool runs = action && text_equal(action->key, "run");
	scoped_free char *text = NULL;
	struct keymap keymap;
	const char *unknown;

	if (!action)
		return node_error(step, err, "a step needs one of tell, say, hint, wait and run");
	if (node_expect_keys(step, runs ? NAMES("run", "then", "else") : NAMES(action->key), err) <
	    0)
		return error_hint(err, "each step starts with a dash of its own");
	keymap_init(&keymap);
	text = with_keys(action->text, &keymap);
	if (runs || !(unknown = strstr(text, "{key:")))
		return 0;
	return node_error(action, err, "%.*s} names no key; 'fumehood keys' lists them",
			  (int)strcspn(unknown, "}"), unknown);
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
	bool runs = text_equal(action->key, "run");
	scoped_free char *text =
		runs ? xstrdup(action->text) : with_keys(action->text, writer->keymap);
	scoped_strlist lines = { 0 };

	buffer_printf(writer->out, "step_%s", action->key);
	if (runs)
		add_word(writer->out, text);
	lesson_wrap_text(&lines, text, runs ? SIZE_MAX : writer->columns - INDENT);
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
