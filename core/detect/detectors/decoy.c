/* Detects a read of a decoy file. */

#include "core/detect/detector.h"

static void on_exec(void *state, const struct observation *seen)
{
	*(int64_t *)state = seen->seq;
}

/* inotify does not report which process read the file, so the alert names the latest exec. */
static void on_decoy_read(void *state, const struct observation *seen)
{
	int64_t latest_seq = *(int64_t *)state;
	const struct live_exec *latest = find_exec(seen, latest_seq);
	scoped_free char *path = criteria_short_path(seen->criteria, seen->event->decoy_read.path);

	detector_raise(
		seen,
		(struct alert){ .severity = SEVERITY_MEDIUM, .events = { latest_seq, seen->seq } },
		"", "the decoy %s was read%s%s%s, so allowed hosts are asked about again", path,
		latest ? " just after '" : "", latest ? latest->line : "",
		latest ? "' started" : "");
}

const struct detector decoy_detector = {
	.why = "The file is a fake that no task needs, so something is looking for credentials.",
	.on[EVENT_EXEC] = on_exec,
	.on[EVENT_DECOY_READ] = on_decoy_read,
	.state_size = sizeof(int64_t),
};
