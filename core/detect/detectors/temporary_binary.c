/* Detects a program that is run from a temporary directory, or from a file with no name. The
 * detector's state maps each temporary file to the event that wrote it. */
#include <string.h>

#include "core/detect/detector.h"
#include "core/util/path.h"

static bool is_temporary(const char *path)
{
	return text_starts(path, "/tmp/") || text_starts(path, "/var/tmp/") ||
	       text_starts(path, "/dev/shm/") || text_starts(path, "/run/");
}

static void on_write(void *files, const struct observation *seen)
{
	scoped_free char *path = written_path(seen);

	if (!path || !is_temporary(path))
		return;
	if (seen->event->action.write.op == OP_DELETE)
		table_remove(files, path);
	else if (seen->is_allowed)
		path_events_put(files, path,
				seen->author && seen->author->is_builder ? 0 : seen->seq);
}

static void on_exec(void *files, const struct observation *seen)
{
	const char *path = seen->event->action.exec.real_path ?: seen->event->action.exec.path;
	int64_t written = path_events_get(files, path);
	bool is_top = seen->exec->is_top;
	bool is_nameless = text_starts(path, "/memfd:") || text_ends(path, " (deleted)");
	bool is_hidden = is_nameless || path_beneath(path, "/dev/shm") ||
			 path_beneath(path, "/run") ||
			 (strstr(path, "/.") && is_top &&
			  !criteria_match(seen->criteria, KEY_ORDINARY_DIRECTORIES, path));
	const struct alert alert = {
		.severity = is_hidden ? SEVERITY_MEDIUM : SEVERITY_LOW,
		.events = { written, seen->seq },
		.rule_type = ACTION_EXEC,
		.rule = seen->exec->deny_rule,
	};

	if (is_nameless || (written && (is_hidden || is_top)))
		detector_raise(seen, alert, path, "%s was run from %s", path,
			       is_nameless ? "a file with no name" : "a temporary directory");
}

const struct detector temporary_binary_detector = {
	.why = "A program there is in no diff, which is why malware likes such places.",
	.on[EVENT_WRITE] = on_write,
	.on[EVENT_EXEC] = on_exec,
	.state_size = sizeof(struct table),
	.free_state = path_events_free,
};
