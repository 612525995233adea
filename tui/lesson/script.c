#include "tui/lesson/script.h"

#include <ctype.h>

#include "core/store/directories.h"
#include "tui/lesson/lesson.h"

#define INDENT 2
#define COMMAND_INDENT 4
#define OUTPUT_ROWS 3 /* This much room is kept for what a command prints. */
#define REMINDER_LENGTH_MAX 200

/* For each name, profiles/demos/player.sh has a function step_NAME. */
enum step_kind { STEP_TELL, STEP_SAY, STEP_HINT, STEP_WAIT, STEP_LISTEN, STEP_HEARD, STEP_RUN };
static const char *const step_names[] = { "tell",   "say",   "hint", "wait",
					  "listen", "heard", "run",  NULL };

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

static enum step_kind kind_of(const struct node *step)
{
	return (enum step_kind)text_index(step_names, action_of(step)->key);
}

static bool is_stop(enum step_kind kind)
{
	return kind == STEP_WAIT || kind == STEP_LISTEN;
}

/* Appends "Ctrl-\ and then y", or just the key if it needs no prefix. */
static void add_keys(struct buffer *out, const struct keymap *keymap, enum act act)
{
	if (!keymap->keys[act][0]) {
		buffer_printf(out, "the key that you give %s", bindings[act].name);
		return;
	}
	if (bindings[act].group == GROUP_PROMPT || bindings[act].group == GROUP_SESSION ||
	    bindings[act].group == GROUP_LESSON) {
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

static int check_keys_exist(const struct node *node, struct error *err)
{
	scoped_free char *text = NULL;
	struct keymap keymap;
	const char *unknown;

	keymap_init(&keymap);
	text = with_keys(node->text, &keymap);
	if (!(unknown = strstr(text, "{key:")))
		return 0;
	return node_error(node, err, "%.*s} names no key; 'fumehood keys' lists them",
			  (int)strcspn(unknown, "}"), unknown);
}

int script_check_step(const struct node *step, struct error *err)
{
	const struct node *action = action_of(step), *reminder = node_get(step, "reminder");
	const char *allowed[5] = { 0 }, **next = allowed;

	if (!action)
		return node_error(
			step, err,
			"a step needs one of tell, say, hint, wait, listen, heard and run");
	*next++ = action->key;
	if (is_stop(kind_of(step)))
		*next++ = "reminder";
	if (kind_of(step) >= STEP_LISTEN) {
		*next++ = "then";
		*next = "else";
	}
	if (node_expect_keys(step, allowed, err) < 0)
		return error_hint(err, "each step starts with a dash of its own");
	if (reminder && check_keys_exist(reminder, err) < 0)
		return -1;
	return kind_of(step) >= STEP_HEARD ? 0 : check_keys_exist(action, err);
}

static void add_quoted(struct buffer *out, const char *text)
{
	scoped_free char *word = xstrdup(text);

	text_replace(&word, "'", "'\\''");
	buffer_printf(out, "'%s'", word);
}

static void add_word(struct buffer *out, const char *text)
{
	buffer_add_byte(out, ' ');
	add_quoted(out, text);
}

static void wrap_step(struct strlist *lines, const struct script_writer *writer,
		      const struct node *step)
{
	const char *text = action_of(step)->text;
	scoped_free char *prose = with_keys(text, writer->keymap);

	if (kind_of(step) == STEP_RUN)
		lesson_wrap_text(lines, text, writer->columns - COMMAND_INDENT);
	else if (kind_of(step) != STEP_HEARD)
		lesson_wrap_text(lines, prose, writer->columns - INDENT);
}

static void add_reminder(const struct script_writer *writer, const struct node *step)
{
	scoped_free char *text = with_keys(lesson_text(step, "reminder") ?: "", writer->keymap);
	scoped_strlist lines = { 0 };

	lesson_wrap_text(&lines, text, REMINDER_LENGTH_MAX);
	add_word(writer->out, lines.items[0]);
}

static void add_call(const struct script_writer *writer, const struct node *step)
{
	scoped_strlist lines = { 0 };

	buffer_printf(writer->out, "step_%s", action_of(step)->key);
	if (kind_of(step) >= STEP_HEARD)
		add_word(writer->out, action_of(step)->text);
	else if (is_stop(kind_of(step)))
		add_reminder(writer, step);
	wrap_step(&lines, writer, step);
	for (size_t i = 0; i < lines.count; i++)
		add_word(writer->out, lines.items[i]);
	buffer_add_byte(writer->out, '\n');
}

/* For the trainer, a hint is one step with what follows it, and a stop with what precedes it. */
static bool starts_step(const struct node *steps, const struct node *step)
{
	const struct node *end = steps->items + steps->count, *lead = step;

	if (step > steps->items && kind_of(step - 1) == STEP_HINT)
		return false;
	while (lead < end && kind_of(lead) == STEP_HINT)
		lead++;
	return lead < end && !is_stop(kind_of(lead));
}

/* Estimates the rows that are printed from this step until the next one starts. The assistant's
 * announcement of a command counts the command too, so that both are on one screen. */
static size_t count_rows(const struct script_writer *writer, const struct node *steps,
			 const struct node *step)
{
	size_t rows = 0;

	do {
		scoped_strlist lines = { 0 };

		wrap_step(&lines, writer, step);
		rows += lines.count +
			(kind_of(step) >= STEP_HEARD ? OUTPUT_ROWS : kind_of(step) != STEP_HINT);
	} while (++step < steps->items + steps->count &&
		 (!starts_step(steps, step) ||
		  (kind_of(step - 1) == STEP_SAY && kind_of(step) != STEP_TELL)));
	return rows;
}

/* Numbers the steps after `number`, and returns the last number of the longest branch. */
static int add_steps(const struct script_writer *writer, const struct node *steps, int number)
{
	node_foreach(step, steps) {
		bool branches = node_get(step, "then") || node_get(step, "else");
		int after_then, after_else;

		if (starts_step(steps, step))
			buffer_printf(writer->out, "await_turn step %d %zu\n", ++number,
				      count_rows(writer, steps, step));
		buffer_add_text(writer->out, branches ? "if " : "");
		add_call(writer, step);
		if (!branches)
			continue;
		buffer_add_text(writer->out, "then :\n");
		after_then = add_steps(writer, node_get(step, "then"), number);
		buffer_add_text(writer->out, "else :\n");
		after_else = add_steps(writer, node_get(step, "else"), number);
		buffer_add_text(writer->out, "fi\n");
		number = MAX(after_then, after_else);
	}
	return number;
}

int script_write(struct buffer *out, const struct lesson *lesson, const struct keymap *keymap,
		 size_t columns, const char *message, struct error *err)
{
	scoped_free char *player = directory_shipped("profiles/demos/player.sh", err);
	scoped_buffer calls = { 0 };
	const struct script_writer writer = { &calls, keymap, columns };
	int steps = add_steps(&writer, lesson_get(lesson, "steps"), 0);

	if (!player || yaml_file_read(out, player, err) < 0)
		return -1;
	buffer_printf(out, "\nsteps=%d columns=%zu rehearsed=", steps, columns);
	add_quoted(out, message ?: "");
	buffer_printf(out, "\n%sexit 0\n", buffer_text(&calls));
	return 0;
}
