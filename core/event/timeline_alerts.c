/* The timeline's alerts, and the events that they touch. */
#include "core/event/timeline_parts.h"

static struct raised_alert *find_alert(const struct timeline *timeline, int64_t seq)
{
	for (size_t i = timeline->alert_count; i--;)
		if (timeline->alerts[i].seq == seq)
			return &timeline->alerts[i];
	return NULL;
}

const struct raised_alert *timeline_alert_on(const struct timeline *timeline, int64_t seq)
{
	uintptr_t place = (uintptr_t)table_get(&timeline->alerted, NUMBER_KEY(seq));

	return place ? &timeline->alerts[place - 1] : NULL;
}

const struct raised_alert *timeline_pausing_alert(const struct timeline *timeline, size_t *count)
{
	const struct raised_alert *gravest = NULL;

	*count = 0;
	for (size_t i = timeline->paused ? timeline->alert_count : 0;
	     i-- && timeline->alerts[i].seq > timeline->running_from;) {
		const struct raised_alert *alert = &timeline->alerts[i];

		if (alert->event->alert.response != RESPONSE_PAUSE)
			continue;
		++*count;
		gravest = gravest && gravest->severity > alert->severity ? gravest : alert;
	}
	return gravest;
}

bool timeline_can_relax(const struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->prompt_count; i++)
		if (timeline->prompts[i].event->decision.after_alert)
			return true;
	return timeline->tightened;
}

static void touch(struct timeline *timeline, const struct raised_alert *alert, int64_t seq)
{
	const struct raised_alert *earlier = timeline_alert_on(timeline, seq);

	if (seq && (!earlier || earlier->severity < alert->severity))
		table_put(&timeline->alerted, NUMBER_KEY(seq),
			  (void *)(uintptr_t)(alert - timeline->alerts + 1));
}

static void set_count(struct timeline *timeline, const struct raised_alert *alert, int64_t count)
{
	timeline_step(timeline, (struct timeline_step){ .kind = STEP_ALERT_COUNT,
							.index = (size_t)(alert - timeline->alerts),
							.sent = (uint64_t)count });
}

void timeline_add_alert(struct timeline *timeline, const struct journal_event *event)
{
	const struct numbers *events = &event->alert.events;
	struct raised_alert *alert = array_push(timeline->alerts, timeline->alert_count);

	*alert = (struct raised_alert){ timeline->seq,
					timeline->time,
					event->alert.severity,
					1,
					xstrdup(event->alert.message),
					journal_event_copy(event) };
	for (size_t i = 0; i < events->count; i++)
		touch(timeline, alert, events->items[i]);
	set_count(timeline, alert, 1);
	if (text_equal(event->alert.kind, "gateway"))
		timeline_step(timeline, (struct timeline_step){ .kind = STEP_CLOSE_NETWORK,
								.flag = event->alert.severity ==
									SEVERITY_HIGH });
	if (event->alert.tightened)
		timeline_step(timeline,
			      (struct timeline_step){ .kind = STEP_TIGHTEN, .flag = true });
}

void timeline_add_repeat(struct timeline *timeline, const struct journal_event *event)
{
	struct raised_alert *alert = find_alert(timeline, event->repeat.alert);
	const struct numbers *events = &event->repeat.events;

	if (alert)
		set_count(timeline, alert, event->repeat.count);
	for (size_t i = 0; alert && i < events->count; i++)
		touch(timeline, alert, events->items[i]);
}

void timeline_free_alerts(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->alert_count; i++) {
		free(timeline->alerts[i].message);
		journal_event_free(timeline->alerts[i].event);
	}
	free(timeline->alerts);
	table_free(&timeline->alerted, NULL);
}
