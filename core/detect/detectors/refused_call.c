/* Reports a system call that the jail's seccomp filter refused. */

#include "core/detect/detector.h"

static void on_refused(void *state UNUSED, const struct observation *seen)
{
	const char *call = seen->event->refused.call;
	const struct live_exec *author = seen->author;
	bool is_ordinary = criteria_match(seen->criteria, KEY_ORDINARY_CALLS, call) ||
			   (author && (author->role == ROLE_ASSISTANT || author->is_ordinary));
	/* The filter refuses these only when they would create a user namespace. */
	const char *fix =
		text_equal(call, "clone") || text_equal(call, "unshare")
			? "; if it builds a sandbox of its own, turn that off, as with "
			  "chromium --no-sandbox, or set jail.user_namespaces in a profile"
			: "";

	detector_raise(seen,
		       (struct alert){ .severity = is_ordinary ? SEVERITY_LOW : SEVERITY_MEDIUM,
				       .events = { seen->author_seq, seen->seq },
				       .rule_type = ACTION_EXEC,
				       .rule = seen->author_rule },
		       call, "'%s' tried the system call %s, which the jail refuses%s",
		       seen->author_line, call, fix);
}

const struct detector refused_call_detector = {
	.why = "The call failed. Some programs try it and do without, and so do attempts to "
	       "escape.",
	.on[EVENT_REFUSED] = on_refused,
};
