/* Replaces the redactor's entry points in a supervisor that the real one is compared with. */
#include "core/secrets/redact_cast.h"

#define WRAPPED(type, name, ...)                                                                   \
	type __wrap_##name(__VA_ARGS__);                                                           \
	type __wrap_##name(__VA_ARGS__)

WRAPPED(struct journal_event *, redact_event, struct redactor *self UNUSED,
	const struct journal_event *event UNUSED)
{
	return NULL;
}

WRAPPED(const struct action *, redact_action, struct redactor *self UNUSED,
	const struct action *action, struct masked_action *masked UNUSED)
{
	return action;
}

void __real_redact_command_line(struct redactor *, struct buffer *, const struct action *);

WRAPPED(void, redact_command_line, struct redactor *self UNUSED, struct buffer *out,
	const struct action *action)
{
	__real_redact_command_line(NULL, out, action);
}

static struct cast_sink recording;

struct cast_redactor *__real_cast_redactor_new(struct redactor *, struct cast_sink);

WRAPPED(struct cast_redactor *, cast_redactor_new, struct redactor *redactor, struct cast_sink sink)
{
	recording = sink;
	return __real_cast_redactor_new(redactor, sink);
}

WRAPPED(int, cast_redactor_add, struct cast_redactor *self UNUSED, const struct cast_event *event,
	struct error *err)
{
	return recording.write(recording.context, event, err);
}
