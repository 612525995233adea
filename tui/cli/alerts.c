#include "core/detect/detectors.h"
#include "core/event/timeline.h"
#include "core/policy/layers.h"
#include "core/session/client.h"
#include "tui/cli/command.h"

static void print_alert(const struct raised_alert *alert, bool as_json, bool is_recorded)
{
	const struct journal_event *event = alert->event;
	const struct numbers *events = &event->alert.events;
	scoped_buffer behind = { 0 };

	if (as_json) {
		scoped_json *json =
			event->json ? json_copy(event->json) : journal_event_to_json(event);

		field_set_number(json, "count", (int64_t)alert->count);
		print_json(json);
		return;
	}
	for (size_t i = 0; i < events->count; i++)
		buffer_printf(&behind, "%s%jd", i ? ", " : "Events ", (intmax_t)events->items[i]);
	if (alert->count > 1)
		buffer_printf(&behind, "; %ju times", (uintmax_t)alert->count);
	if (*event->alert.deny && is_recorded)
		buffer_printf(&behind, "; --deny %jd would deny %s", (intmax_t)alert->seq,
			      event->alert.deny);
	print_line("%5jd  %-6s  %s", (intmax_t)alert->seq, severity_names[alert->severity],
		   alert->message);
	if (*event->alert.why)
		print_line("%15s%s", "", event->alert.why);
	if (behind.length)
		print_line("%15s%s", "", behind.data);
}

/* Alerts from --again have no place in the journal, so they are numbered from 1. */
static int64_t on_alert(void *context, const struct alert *alert)
{
	struct timeline *timeline = context;
	scoped_event *event = alert_to_event(alert);

	event->seq = (int64_t)timeline->alert_count + 1;
	timeline_add(timeline, event);
	return timeline->seq;
}

static void on_repeat(void *context, const struct journal_event *event)
{
	struct timeline *timeline = context;

	timeline_add(timeline,
		     EVENT_OF(EVENT_REPEAT, .seq = timeline->seq, .repeat = event->repeat));
}

static int detect_again(struct timeline *timeline, const struct session *session,
			const struct invocation *call, struct error *err)
{
	scoped_journal_walk walk = journal_walk(session->dir, err);
	scoped_policy policy = { 0 };
	scoped_strlist profiles = { 0 };
	struct detectors *detectors;

	cli_values(call, "profile", &profiles);
	if (walk.result < 0 ||
	    layers_load(&policy, session->workspace, session->argv.items[0], &profiles, err) < 0)
		return -1;
	detectors = detectors_new(
		&policy, (struct detector_hooks){ on_alert, on_repeat, .context = timeline });
	while (journal_step(&walk))
		detectors_add(detectors, walk.event);
	detectors_flush(detectors);
	detectors_free(detectors);
	return walk.result;
}

static int adopt_rule(struct invocation *call, const struct session *session, struct error *err)
{
	scoped_event *alert = NULL;
	int64_t seq;

	if (cli_number(call, "an alert's id", cli_value(call, "deny"), &seq, err) < 0 ||
	    !(alert = journal_find(session->dir, seq, err)) ||
	    client_adopt_rule(session, alert, err) < 0)
		return -1;
	say("%s is denied in this workspace from now on; to undo that: fumehood rules --revoke",
	    alert->alert.deny);
	return 0;
}

static int alerts(struct invocation *call, struct error *err)
{
	scoped_session *session = NULL;
	scoped_timeline timeline = { 0 };

	if (cli_flag(call, "deny") + cli_flag(call, "relax") + cli_flag(call, "again") > 1 ||
	    (cli_flag(call, "profile") && !cli_flag(call, "again")))
		return cli_usage_error(call, err,
				       "give one of --deny, --relax and --again; -p needs --again");
	if (cli_session(call, cli_flag(call, "deny") || cli_flag(call, "relax"), &session, err) < 0)
		return -1;
	if (session->pack &&
	    (cli_flag(call, "deny") || cli_flag(call, "relax") || cli_flag(call, "again")))
		return error_set(err, "a pack's alerts can only be listed");
	if (cli_flag(call, "deny"))
		return adopt_rule(call, session, err);
	if (cli_flag(call, "relax"))
		return client_send(session, REQUEST_RELAX, NULL, err);
	if ((cli_flag(call, "again") ? detect_again(&timeline, session, call, err)
				     : timeline_load(&timeline, session->dir, err)) < 0)
		return -1;
	for (size_t i = 0; i < timeline.alert_count; i++)
		print_alert(&timeline.alerts[i], cli_flag(call, "json"), !cli_flag(call, "again"));
	if (!timeline.alert_count && !cli_flag(call, "json"))
		say("session %s has no alert", session->id);
	return 0;
}

const struct subcommand command_alerts = {
	.name = "alerts",
	.usage = "[--json] [--again [-p PROFILE]...] | --deny ID | --relax",
	.summary = "List a session's alerts, or act on one",
	.options = OPTIONS(
		OPTION_JSON, { "again", 0, NULL, "run the detectors over the journal again" },
		{ "profile", 'p', "PROFILE", "with --again: add a profile, for its thresholds" },
		{ "deny", 0, "ID", "save the rule that would have prevented that alert" },
		{ "relax", 0, NULL, "lift the restrictions that an alert added" }),
	.flags = READS_PACK,
	.run = alerts,
};
