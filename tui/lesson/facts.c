#include "tui/lesson/facts.h"

#include <fnmatch.h>

#include "core/event/journal.h"
#include "core/review/flags.h"
#include "core/review/review.h"
#include "core/util/file.h"
#include "core/workspace/tree.h"

#define FILE_BYTES_MAX (16 << 20)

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

int lesson_facts_check(const struct lesson *lesson, struct error *err)
{
	const struct node *facts = lesson_get(lesson, "facts");

	if (facts && node_expect(facts, NODE_MAP, err) < 0)
		return -1;
	node_foreach(fact, facts)
		if (check_fact(fact, err) < 0)
			return -1;
	return 0;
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
			event ? NULL : values[text_index(evidence_fields[evidence], field->key)];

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
	for (struct fact *fact = facts->items; fact < facts->items + facts->count; fact++) {
		const struct node *pattern = node_get(fact->node, evidence_names[evidence]);

		fact->count += pattern && matches(pattern, evidence, event, values);
	}
}

static int count_events(struct lesson_facts *facts, const struct session *session,
			struct error *err)
{
	scoped_journal_walk walk = journal_walk(session->dir, err);

	while (journal_step(&walk))
		count(facts, FROM_EVENT, walk.event->json, NULL);
	return walk.result;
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
			      NAMES(change->path, status_names[change_status(change)],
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

int lesson_facts_gather(struct lesson_facts *facts, const struct lesson *lesson,
			const struct session *session, const struct hosts *hosts, struct error *err)
{
	scoped_fd int workspace = open(session->workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);

	node_foreach(node, lesson_get(lesson, "facts"))
		*array_push(facts->items, facts->count) = (struct fact){ node, 0 };
	if (hosts->overflowed)
		return error_set(err, "the mock hosts received more requests than they can record");
	for (const struct mock_request *request = hosts->requests;
	     request < hosts->requests + hosts->request_count; request++)
		count(facts, FROM_REQUEST, NULL,
		      NAMES(request->host, request->method, request->path, request->headers,
			    request->body));
	if (workspace < 0 || tree_walk_as_is(workspace, "", count_file, facts, err) < 0)
		return error_set(err, "cannot read all of %s", session->workspace);
	return count_events(facts, session, err) < 0 ? -1 : count_changes(facts, session, err);
}

bool fact_holds(const struct fact *fact)
{
	return fact->count >= (size_t)lesson_number(fact->node, "at_least", 1);
}

char *fact_text(const struct fact *fact)
{
	char *text = xstrdup_or_null(lesson_text(fact->node, fact_holds(fact) ? "then" : "else"));
	scoped_free char *number = xasprintf("%zu", fact->count);

	if (text) {
		text_replace(&text, "{count}", number);
		text_replace(&text, "{s}", plural(fact->count));
	}
	return text;
}

void lesson_facts_free(struct lesson_facts *facts)
{
	free(facts->items);
	*facts = (struct lesson_facts){ 0 };
}
