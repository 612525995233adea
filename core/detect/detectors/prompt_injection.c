/* Reports a tool result in which the gateway's heuristic found possible instructions. */

#include "core/detect/detector.h"

static void on_message(void *state UNUSED, const struct observation *seen)
{
	const char *suspicion = seen->event->message.suspicion;

	if (suspicion && *suspicion)
		detector_raise(
			seen,
			(struct alert){ .severity = SEVERITY_MEDIUM, .events = { seen->seq } },
			suspicion,
			"possible prompt injection (a heuristic): a tool's result has %s",
			suspicion);
}

const struct detector prompt_injection_detector = {
	.why = "A model may obey text that it reads. This is a heuristic, and can "
	       "be wrong either way.",
	.on[EVENT_MESSAGE] = on_message,
};
