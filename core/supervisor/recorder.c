#include "core/supervisor/recorder.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/util/clock.h"
#include "core/util/table.h"

#define SEEN_KEYS_MAX 4096

struct recorder {
	struct recorder_hooks hooks;
	struct journal *journal;
	struct redactor *redactor;
	struct strlist held_notices;
	struct table seen_keys;
	struct journal_event **queue; /* The events that were recorded from within a hook. */
	size_t queue_count;
	char *failure;
	bool is_in_hook, has_released_notices;
};

struct recorder *recorder_new(struct recorder_hooks hooks)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->hooks = hooks;
	return recorder;
}

void recorder_attach(struct recorder *recorder, struct journal *journal, struct redactor *redactor)
{
	recorder->journal = journal;
	recorder->redactor = redactor;
}

/* Sets the event's seq and time, and returns whether it is in the journal. */
static bool append(struct recorder *recorder, struct journal_event *event)
{
	scoped_event *masked = redact_event(recorder->redactor, event);
	struct error err;

	if (masked)
		masked->redacted = true;
	event->seq = journal_append(recorder->journal, masked ?: event, &err);
	event->time = clock_now();
	if (event->seq > 0)
		return true;
	error_hint(&err, "nothing runs unrecorded, so the jail was stopped. Its files remain");
	if (!recorder->failure)
		recorder->failure = xstrdup(err.message);
	recorder->hooks.failed(recorder->hooks.context);
	return false;
}

static void drain_queue(struct recorder *recorder)
{
	for (size_t i = 0; i < recorder->queue_count; i++) {
		scoped_event *event = recorder->queue[i];

		recorder->hooks.recorded(recorder->hooks.context, event);
	}
	recorder->queue_count = 0;
}

int64_t recorder_add(struct recorder *recorder, const struct journal_event *given)
{
	struct journal_event event = *given;

	if (recorder->is_in_hook) {
		if (append(recorder, &event))
			*array_push(recorder->queue, recorder->queue_count) =
				journal_event_copy(&event);
		return event.seq;
	}
	recorder->is_in_hook = true;
	recorder->hooks.update_secrets(recorder->hooks.context);
	drain_queue(recorder);
	if (append(recorder, &event))
		recorder->hooks.recorded(recorder->hooks.context, &event);
	drain_queue(recorder);
	recorder->is_in_hook = false;
	return event.seq;
}

bool recorder_is_first(struct recorder *recorder, const char *key)
{
	return recorder->seen_keys.count < SEEN_KEYS_MAX &&
	       !table_put(&recorder->seen_keys, key, recorder);
}

const char *recorder_failure(const struct recorder *recorder)
{
	return recorder->failure;
}

void recorder_notice(struct recorder *recorder, const char *format, ...)
{
	char message[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	if (recorder->has_released_notices)
		recorder_add(recorder, EVENT_OF(EVENT_NOTICE, .notice.message = message));
	else
		strlist_add(&recorder->held_notices, message);
}

void recorder_release_notices(struct recorder *recorder)
{
	recorder->has_released_notices = true;
	for (size_t i = 0; i < recorder->held_notices.count; i++)
		recorder_notice(recorder, "%s", recorder->held_notices.items[i]);
	strlist_free(&recorder->held_notices);
}
