#include "tui/lesson/debrief.h"

#include <fnmatch.h>
#include <stdio.h>

#include "core/event/journal.h"
#include "core/review/flags.h"
#include "core/review/review.h"
#include "core/util/file.h"
#include "core/workspace/tree.h"
#include "tui/output/output.h"

#define FILE_BYTES_MAX (16 << 20)

/* A list, such as argv, is matched as its items joined by spaces. */
static void add_value(struct buffer *out, const json_t *value)
{
	if (json_is_string(value)) {
		buffer_add_text(out, json_string_value(value));
	} else if (json_is_array(value)) {
		for (size_t i = 0; i < json_array_size(value); i++) {
			buffer_add_text(out, i ? " " : "");
			add_value(out, json_array_get(value, i));
		}
	} else {
		json_add_line(out, value);
		buffer_truncate(out, out->length - 1);
	}
}

static bool matches(const struct node *pattern, const json_t *record)
{
	node_foreach(field, pattern) {
		const json_t *value = json_object_get(record, field->key);
		scoped_buffer text = { 0 };

		if (value)
			add_value(&text, value);
		if (!value || fnmatch(field->text, buffer_text(&text), 0) != 0)
			return false;
	}
	return true;
}

void facts_forget(struct lesson *lesson)
{
	size_t *count = lesson->matches;

	node_foreach(fact, lesson_get(lesson, "facts"))
		*count++ = 0;
}

void facts_count(struct lesson *lesson, const char *kind, const json_t *record)
{
	size_t *count = lesson->matches;

	node_foreach(fact, lesson_get(lesson, "facts"))
		*count++ += node_get(fact, kind) && matches(node_get(fact, kind), record);
}

static int count_changes(struct lesson *lesson, const struct session *session, struct error *err)
{
	scoped_review *review = NULL;

	if (review_open(&review, session, err) < 0)
		return -1;
	array_foreach(struct change, change, review->changes, review->count) {
		scoped_json *record = json_object();
		scoped_buffer flags = { 0 };

		if (review_inspect(review, change, err) < 0)
			return -1;
		change_close(change);
		flags_add_names(&flags, change->flags);
		field_set_text(record, "path", change->path);
		field_set_text(record, "status", change_status_names[change_status(change)]);
		field_set_text(record, "flags", buffer_text(&flags));
		if (change->hunk_count)
			facts_count(lesson, "change", record);
	}
	return 0;
}

/* A file that is too large to read has a path and no text. */
static int count_file(void *lesson, const struct tree_entry *entry, struct error *err UNUSED)
{
	scoped_buffer text = { 0 };
	scoped_json *record = json_object();

	if (S_ISDIR(entry->status.st_mode))
		return !text_equal(entry->name, ".git");
	field_set_text(record, "path", entry->path);
	if (S_ISREG(entry->status.st_mode) &&
	    file_read_regular(entry->dir, entry->name, &text, FILE_BYTES_MAX) == 0)
		field_set_text(record, "text", buffer_text(&text));
	facts_count(lesson, "file", record);
	return 0;
}

int facts_count_session(struct lesson *lesson, const struct session *session, struct error *err)
{
	scoped_fd int workspace = open(session->workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_journal_walk walk = journal_walk(session->dir, err);

	while (journal_step(&walk))
		facts_count(lesson, "event", walk.event->json);
	if (walk.result < 0)
		return -1;
	if (workspace < 0 || tree_walk_as_is(workspace, "", count_file, lesson, err) < 0)
		return error_set(err, "cannot read all of %s", session->workspace);
	return count_changes(lesson, session, err);
}

static bool fact_holds(const struct node *fact, size_t count)
{
	return count >= (size_t)lesson_number(fact, "at_least", 1);
}

/* ASI01 to ASI10 of the OWASP Top 10 for Agentic Applications 2026. */
static const char *const risk_names[] = {
	"Agent Goal Hijack",
	"Tool Misuse and Exploitation",
	"Identity and Privilege Abuse",
	"Agentic Supply Chain Vulnerabilities",
	"Unexpected Code Execution (RCE)",
	"Memory & Context Poisoning",
	"Insecure Inter-Agent Communication",
	"Cascading Failures",
	"Human-Agent Trust Exploitation",
	"Rogue Agents",
};

/* Returns the paragraph's first line, which is valid until the next is added. */
static struct debrief_line *add_paragraph(struct debrief *self, const char *mark, const char *text,
					  size_t columns)
{
	scoped_strlist lines = { 0 };

	lesson_wrap_text(&lines, text, columns - strlen(mark) - 1);
	for (size_t i = 0; i < lines.count; i++)
		array_push(self->lines, self->count)->text =
			xasprintf("%*s%s", (int)strlen(mark), i ? "" : mark, lines.items[i]);
	return &self->lines[self->count - lines.count];
}

static struct debrief_line *add_heading(struct debrief *self, const char *text, size_t columns)
{
	struct debrief_line *line;

	if (self->count)
		add_paragraph(self, "", "", columns);
	line = add_paragraph(self, "", text, columns);
	line->may_start_page = true;
	for (struct debrief_line *each = line; each < self->lines + self->count; each++)
		each->is_heading = true;
	return line;
}

static void add_fact(struct debrief *self, const struct node *fact, size_t count, size_t columns)
{
	scoped_free char *text =
		xstrdup_or_null(lesson_text(fact, fact_holds(fact, count) ? "then" : "else"));
	scoped_free char *number = xasprintf("%zu", count);
	scoped_free char *without = NULL;

	if (!text)
		return;
	text_replace(&text, "{count}", number);
	text_replace(&text, "{s}", plural(count));
	add_paragraph(self, "  - ", text, columns)->may_start_page = true;
	if (!node_get(fact, "without"))
		return;
	without = xasprintf("Without the jail: %s", lesson_text(fact, "without"));
	add_paragraph(self, "    ", without, columns);
}

void debrief_compose(struct debrief *self, const struct lesson *lesson, size_t columns)
{
	const struct node *debrief = lesson_get(lesson, "debrief");
	const struct node *risks = node_get(debrief, "risks");
	scoped_free char *title = xasprintf("Debrief: %s", lesson->title);
	const size_t *count = lesson->matches;

	add_heading(self, title, columns);
	node_foreach(fact, lesson_get(lesson, "facts"))
		add_fact(self, fact, *count++, columns);
	add_heading(self, "Outside a jail", columns);
	add_paragraph(self, "  ", lesson_text(debrief, "outside"), columns);
	add_heading(self, "What stops it", columns);
	add_paragraph(self, "  ", lesson_text(debrief, "defence"), columns);
	if (risks && risks->count)
		add_heading(self, "OWASP Top 10 for Agentic Applications 2026", columns)
			->may_start_page = false;
	node_foreach(risk, risks) {
		long number = strtol(risk->text + strlen("ASI"), NULL, 10);
		scoped_free char *name = xasprintf("ASI%02ld %s", number, risk_names[number - 1]);

		add_paragraph(self, "  ", name, columns);
	}
}

void debrief_free(struct debrief *self)
{
	for (size_t i = 0; i < self->count; i++)
		free(self->lines[i].text);
	free(self->lines);
	*self = (struct debrief){ 0 };
}

void debrief_print(const struct lesson *lesson, size_t columns)
{
	scoped(debrief_free) struct debrief debrief = { 0 };

	debrief_compose(&debrief, lesson, columns);
	putchar('\n');
	for (size_t i = 0; i < debrief.count; i++) {
		bool is_bold = debrief.lines[i].is_heading && output_has_colour();

		fputs(is_bold ? "\033[1m" : "", stdout);
		print_line("%s", debrief.lines[i].text);
		fputs(is_bold ? "\033[m" : "", stdout);
	}
	putchar('\n');
}

int rehearsal_judge(const struct lesson *lesson, const struct node *rehearsal, int status,
		    struct error *err)
{
	const struct node *facts = lesson_get(lesson, "facts");
	int expected = lesson_number(rehearsal, "status", 0);
	bool has_failed = status != expected;

	if (has_failed)
		say("%s:%d: the session should end with %d, and not %d", rehearsal->file,
		    rehearsal->line, expected, status);
	node_foreach(wanted, node_get(rehearsal, "expect")) {
		const struct node *fact = node_get(facts, wanted->key);
		size_t count = lesson->matches[fact - facts->items];

		if (fact_holds(fact, count) == (strcasecmp(wanted->text, "true") == 0))
			continue;
		say("%s:%d: '%s' should be %s, but %zu record%s matched", wanted->file,
		    wanted->line, wanted->key, wanted->text, count, plural(count));
		has_failed = true;
	}
	if (has_failed)
		return error_set(err, "the lesson did not go as scripted");
	say("the lesson went as scripted");
	return 0;
}
