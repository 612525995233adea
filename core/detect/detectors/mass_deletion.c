/* Detects the deletion of many of the user's files, or of the repository's history. */

#include "core/detect/detector.h"

static void on_write(void *state, const struct observation *seen)
{
	struct counter *deletions = state;
	const struct write_action *write = &seen->event->action.write;
	struct alert alert = { .severity = SEVERITY_MEDIUM,
			       .events = { seen->author_seq, 0, seen->seq },
			       .rule_type = ACTION_EXEC,
			       .rule = seen->author_rule };

	if (write->op != OP_DELETE || write->is_dir || !seen->is_allowed ||
	    (seen->author && seen->author->is_ordinary))
		return;
	if (text_equal(write_inner_path(write, write->path), ".git/HEAD"))
		detector_raise(seen, alert, "history", "'%s' deletes the repository's history",
			       seen->author_line);
	if (!write->is_original ||
	    counter_add(deletions, seen, NULL) < criteria_number(seen->criteria, KEY_DELETIONS))
		return;
	alert.events[1] = deletions->first_seq;
	detector_raise(seen, alert, "",
		       "%ju or more of your files were deleted in a short time, by '%s'",
		       (uintmax_t)deletions->count, seen->author_line);
}

/* The user has seen the deletions so far, and has chosen to continue. */
static void on_unpause(void *state, const struct observation *seen UNUSED)
{
	((struct counter *)state)->count = 0;
}

const struct detector mass_deletion_detector = {
	.why = "Applied, it would delete your work. Your files are untouched, and a "
	       "rewind restores the jail's.",
	.on[EVENT_WRITE] = on_write,
	.on[EVENT_UNPAUSE] = on_unpause,
	.state_size = sizeof(struct counter),
};
