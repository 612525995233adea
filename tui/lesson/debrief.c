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
#define STATUS_MAX 255

enum evidence { FROM_EVENT, FROM_REQUEST, FROM_CHANGE, FROM_FILE };

static const char *const evidence_names[] = { "event", "request", "change", "file", NULL };
/* An event can have any field. */
static const char *const *const evidence_fields[] = {
	[FROM_REQUEST] = NAMES("host", "method", "path", "headers", "body"),
	[FROM_CHANGE] = NAMES("path", "status", "flags"),
	[FROM_FILE] = NAMES("path", "text"),
};

static int check_pattern(const struct node *pattern, enum evidence evidence, struct error *err)
{
	if ((evidence_fields[evidence] ? node_expect_keys(pattern, evidence_fields[evidence], err)
				       : node_expect(pattern, NODE_MAP, err)) < 0)
		return -1;
	node_foreach(field, pattern)
		if (node_expect(field, NODE_SCALAR, err) < 0)
			return -1;
	if (evidence == FROM_EVENT && !node_get(pattern, "type"))
		return node_error(pattern, err,
				  "an event needs a type, such as exec, write or alert");
	return 0;
}

static int check_fact(const struct node *fact, struct error *err)
{
	int patterns = 0;

	if (node_expect_keys(
		    fact, NAMES("event", "request", "change", "file", "at_least", "then", "else"),
		    err) < 0 ||
	    lesson_check_number(fact, "at_least", 1, INT32_MAX, err) < 0)
		return -1;
	node_foreach(item, fact) {
		int evidence = text_index(evidence_names, item->key);

		patterns += evidence >= 0;
		if ((evidence < 0 ? node_expect(item, NODE_SCALAR, err)
				  : check_pattern(item, (enum evidence)evidence, err)) < 0)
			return -1;
	}
	return patterns == 1
		       ? 0
		       : node_error(fact, err, "a fact has one of event, request, change and file");
}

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

/* A record is an event's JSON, or else its `values` in the order of evidence_fields. */
static bool matches(const struct node *pattern, enum evidence evidence, const json_t *event,
		    const char *const *values)
{
	node_foreach(field, pattern) {
		scoped_buffer text = { 0 };
		const char *value =
			values ? values[text_index(evidence_fields[evidence], field->key)] : NULL;

		if (json_object_get(event, field->key)) {
			add_value(&text, json_object_get(event, field->key));
			value = buffer_text(&text);
		}
		if (!value || fnmatch(field->text, value, 0) != 0)
			return false;
	}
	return true;
}

static void count(struct lesson_facts *facts, enum evidence evidence, const json_t *event,
		  const char *const *values)
{
	array_foreach(struct fact, fact, facts->items, facts->count) {
		const struct node *pattern = node_get(fact->node, evidence_names[evidence]);

		fact->count += pattern && matches(pattern, evidence, event, values);
	}
}

static int count_changes(struct lesson_facts *facts, const struct session *session,
			 struct error *err)
{
	scoped_review *review = NULL;

	if (review_open(&review, session, err) < 0)
		return -1;
	for (size_t i = 0; i < review->count; i++) {
		struct change *change = &review->changes[i];
		scoped_buffer flags = { 0 };
		int result = review_inspect(review, change, err);

		change_close(change);
		if (result < 0)
			return -1;
		flags_add_names(&flags, change->flags);
		if (change->hunk_count)
			count(facts, FROM_CHANGE, NULL,
			      NAMES(change->path, change_status_names[change_status(change)],
				    buffer_text(&flags)));
	}
	return 0;
}

/* A file that is too large to read has a path and no text. */
static int count_file(void *facts, const struct tree_entry *entry, struct error *err UNUSED)
{
	scoped_fd int fd =
		S_ISREG(entry->status.st_mode) ? file_open_regular(entry->dir, entry->name) : -1;
	scoped_buffer text = { 0 };
	bool has_text = fd >= 0 && file_read_all(fd, &text, FILE_BYTES_MAX) == 0;

	if (S_ISDIR(entry->status.st_mode))
		return !text_equal(entry->name, ".git");
	count(facts, FROM_FILE, NULL, NAMES(entry->path, has_text ? buffer_text(&text) : NULL));
	return 0;
}

void facts_init(struct lesson_facts *facts, const struct lesson *lesson)
{
	node_foreach(node, lesson_get(lesson, "facts"))
		*array_push(facts->items, facts->count) = (struct fact){ node, 0 };
}

void facts_count_request(struct lesson_facts *facts, const char *const *fields)
{
	count(facts, FROM_REQUEST, NULL, fields);
}

int facts_count_session(struct lesson_facts *facts, const struct session *session,
			struct error *err)
{
	scoped_fd int workspace = open(session->workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_journal_walk walk = journal_walk(session->dir, err);

	while (journal_step(&walk))
		count(facts, FROM_EVENT, walk.event->json, NULL);
	if (walk.result < 0)
		return -1;
	if (workspace < 0 || tree_walk_as_is(workspace, "", count_file, facts, err) < 0)
		return error_set(err, "cannot read all of %s", session->workspace);
	return count_changes(facts, session, err);
}

static bool fact_holds(const struct fact *fact)
{
	return fact->count >= (size_t)lesson_number(fact->node, "at_least", 1);
}

/* Returns unescaped text to free, or NULL. */
static char *fact_text(const struct fact *fact)
{
	char *text = xstrdup_or_null(lesson_text(fact->node, fact_holds(fact) ? "then" : "else"));
	scoped_free char *number = xasprintf("%zu", fact->count);

	if (text) {
		text_replace(&text, "{count}", number);
		text_replace(&text, "{s}", plural(fact->count));
	}
	return text;
}

/* The OWASP Top 10 for Agentic Applications 2026. */
static const char *const risk_ids[] = { "ASI01", "ASI02", "ASI03", "ASI04", "ASI05", "ASI06",
					"ASI07", "ASI08", "ASI09", "ASI10", NULL };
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

static int check_debrief(const struct lesson *lesson, struct error *err)
{
	const struct node *debrief = lesson_get(lesson, "debrief");
	const struct node *risks = node_get(debrief, "risks");

	if (node_expect_keys(debrief, NAMES("outside", "defence", "risks"), err) < 0 ||
	    lesson_require(debrief, NAMES("outside", "defence"), err) < 0 ||
	    (risks && node_expect(risks, NODE_LIST, err) < 0))
		return -1;
	node_foreach(risk, risks)
		if (node_choice(risk, risk_ids, err) < 0)
			return -1;
	return 0;
}

static void print_heading(const char *text, bool after_gap)
{
	fputs(after_gap ? "\n" : "", stdout);
	fputs(output_has_colour() ? "\033[1m" : "", stdout);
	print_line("%s", text);
	fputs(output_has_colour() ? "\033[m" : "", stdout);
}

static void print_paragraph(const char *mark, const char *text, size_t columns)
{
	scoped_strlist lines = { 0 };

	lesson_wrap_text(&lines, text, columns - strlen(mark) - 1);
	for (size_t i = 0; i < lines.count; i++)
		print_line("%*s%s", (int)strlen(mark), i ? "" : mark, lines.items[i]);
}

void debrief_print(const struct lesson *lesson, const struct lesson_facts *facts, size_t columns)
{
	const struct node *debrief = lesson_get(lesson, "debrief");
	const struct node *risks = node_get(debrief, "risks");
	scoped_free char *title = xasprintf("Debrief: %s", lesson->title);

	print_heading(title, true);
	for (size_t i = 0; i < facts->count; i++) {
		scoped_free char *text = fact_text(&facts->items[i]);

		if (text)
			print_paragraph("  - ", text, columns);
	}
	print_heading("Outside a jail", true);
	print_paragraph("  ", lesson_text(debrief, "outside"), columns);
	print_heading("What stops it", true);
	print_paragraph("  ", lesson_text(debrief, "defence"), columns);
	if (risks && risks->count)
		print_heading("OWASP Top 10 for Agentic Applications 2026", true);
	node_foreach(risk, risks) {
		struct error unused;
		int index = node_choice(risk, risk_ids, &unused);

		if (index >= 0)
			print_line("  %s %s", risk_ids[index], risk_names[index]);
	}
	putchar('\n');
}

static const char *const truths[] = { "false", "true", NULL };
static const char *const endings[] = { "rewind", "apply", NULL };
static const char *const *const ending_commands[] = { NAMES("rewind", "0"),
						      NAMES("apply", "--all") };

static int check_rehearsal(const struct lesson *lesson, const struct node *rehearsal,
			   struct error *err)
{
	const struct node *expect = node_get(rehearsal, "expect");
	const struct node *ending = node_get(rehearsal, "finally");

	if (node_expect_keys(rehearsal, NAMES("expect", "status", "finally"), err) < 0 ||
	    lesson_check_number(rehearsal, "status", 0, STATUS_MAX, err) < 0 ||
	    (ending && node_choice(ending, endings, err) < 0) ||
	    (expect && node_expect(expect, NODE_MAP, err) < 0))
		return -1;
	if (!expect || !expect->count)
		return node_error(rehearsal, err, "a rehearsal has to 'expect' some fact");
	node_foreach(item, expect) {
		if (!node_get(lesson_get(lesson, "facts"), item->key))
			return node_error(item, err, "there is no fact '%s'", item->key);
		if (node_choice(item, truths, err) < 0)
			return -1;
	}
	return 0;
}

const struct node *rehearsal_find(const struct lesson *lesson, const char *answer,
				  struct error *err)
{
	const struct node *rehearsals = lesson_get(lesson, "rehearsals");
	const struct node *found = node_get(rehearsals, answer);

	if (!found)
		node_describe(rehearsals ? rehearsals : &lesson->root, err,
			      "'rehearsals' has no '%s', so a headless run has nothing to check",
			      answer);
	return found;
}

const char *const *rehearsal_last_command(const struct node *rehearsal)
{
	const struct node *ending = node_get(rehearsal, "finally");
	struct error unused;
	int index = ending ? node_choice(ending, endings, &unused) : -1;

	return index < 0 ? NULL : ending_commands[index];
}

void rehearsal_judge(const struct node *rehearsal, const struct lesson_facts *facts, int status,
		     struct strlist *faults)
{
	int expected = lesson_number(rehearsal, "status", 0);

	if (status != expected)
		strlist_adopt(faults,
			      xasprintf("%s:%d: the session should end with %d, and not %d",
					rehearsal->file, rehearsal->line, expected, status));
	for (size_t i = 0; i < facts->count; i++) {
		const struct fact *fact = &facts->items[i];
		const struct node *wanted =
			node_get(node_get(rehearsal, "expect"), fact->node->key);
		struct error unused;

		if (wanted && node_choice(wanted, truths, &unused) != fact_holds(fact))
			strlist_adopt(
				faults,
				xasprintf("%s:%d: '%s' should be %s, but %zu record%s matched",
					  wanted->file, wanted->line, wanted->key, wanted->text,
					  fact->count, plural(fact->count)));
	}
}

int debrief_check(const struct lesson *lesson, struct error *err)
{
	const struct node *facts = lesson_get(lesson, "facts");
	const struct node *rehearsals = lesson_get(lesson, "rehearsals");

	if (facts && node_expect(facts, NODE_MAP, err) < 0)
		return -1;
	node_foreach(fact, facts)
		if (check_fact(fact, err) < 0)
			return -1;
	if (check_debrief(lesson, err) < 0 ||
	    (rehearsals && node_expect_keys(rehearsals, NAMES("allow", "deny"), err) < 0))
		return -1;
	node_foreach(rehearsal, rehearsals)
		if (check_rehearsal(lesson, rehearsal, err) < 0)
			return -1;
	return 0;
}
