#include "tui/lesson/rehearsal.h"

#define STATUS_MAX 255

static const char *const truths[] = { "false", "true", NULL };
static const char *const endings[] = { "rewind", "apply", NULL };
static const char *const *const ending_commands[] = { NAMES("rewind", "0"),
						      NAMES("apply", "--all") };

static int check_one(const struct lesson *lesson, const struct node *rehearsal, struct error *err)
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

int rehearsal_check(const struct lesson *lesson, struct error *err)
{
	const struct node *rehearsals = lesson_get(lesson, "rehearsals");

	if (rehearsals && node_expect_keys(rehearsals, NAMES("allow", "deny"), err) < 0)
		return -1;
	node_foreach(rehearsal, rehearsals)
		if (check_one(lesson, rehearsal, err) < 0)
			return -1;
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
