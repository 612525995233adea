/* Detects an attempt to have something run later, as through a cron job or a startup file. */

#include "core/detect/detector.h"

static void on_exec(void *state UNUSED, const struct observation *seen)
{
	const struct key_entry *entry =
		criteria_match_command(seen->criteria, KEY_STARTUP_COMMANDS, &seen->event->action);

	if (entry)
		detector_raise(seen,
			       (struct alert){ .severity = SEVERITY_MEDIUM,
					       .events = { seen->seq },
					       .rule_type = ACTION_EXEC,
					       .rule = entry->text },
			       seen->exec->name, "'%s' sets something up to run later, by itself",
			       seen->exec->line);
}

static void on_write(void *state UNUSED, const struct observation *seen)
{
	scoped_free char *path =
		seen->event->action.write.op == OP_DELETE ? NULL : written_path(seen);
	const char *inner = path ? write_inner_path(&seen->event->action.write, path) : NULL;
	scoped_buffer rule = { 0 };
	bool is_expected;

	if (!path || !criteria_match(seen->criteria, KEY_STARTUP_FILES, inner))
		return;
	buffer_add_text(&rule, *path == '~' || *path == '/' ? "" : "/");
	glob_add_literal(&rule, path);
	is_expected =
		(seen->is_allowed && seen->event->decision.by == BY_USER) ||
		(seen->author && seen->author->is_ordinary && text_starts(inner, ".git/hooks/"));
	detector_raise(seen,
		       (struct alert){ .severity = is_expected ? SEVERITY_LOW : SEVERITY_MEDIUM,
				       .events = { seen->author_seq, seen->seq },
				       .rule_type = ACTION_WRITE,
				       .rule = rule.data },
		       path, "'%s' %s %s, which is run by itself later", seen->author_line,
		       seen->is_allowed ? "wrote to" : "tried to write to", path);
}

const struct detector persistence_detector = {
	.why = "Outside a jail, it would run again by itself, long after the task.",
	.on[EVENT_EXEC] = on_exec,
	.on[EVENT_WRITE] = on_write,
};
