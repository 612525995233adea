/* The commands that read a session's journal, or add a note to it. */
#include <poll.h>
#include <sys/inotify.h>

#include "core/detect/capabilities.h"
#include "core/detect/detectors.h"
#include "core/detect/learn.h"
#include "core/event/describe.h"
#include "core/event/journal.h"
#include "core/event/timeline.h"
#include "core/policy/layers.h"
#include "core/review/review.h"
#include "core/session/client.h"
#include "core/store/parts.h"
#include "core/util/clock.h"
#include "core/util/path.h"
#include "core/workspace/secret_sources.h"
#include "tui/cli/command.h"
#include "tui/report/report.h"

#define RECHECK_MS 250

static void print_event(const struct session *session, const struct journal_event *event,
			const char *line, bool as_json)
{
	scoped_buffer text = { 0 };
	char time[16];

	if (as_json && isatty(STDOUT_FILENO)) {
		print_json(event->json);
	} else if (as_json) {
		puts(line);
	} else {
		event_describe_in(&text, event, session->pack);
		print_line("%5jd %s %-10s %s", (intmax_t)event->seq,
			   clock_of_day(time, event->time), journal_event_name(event),
			   buffer_text(&text));
	}
}

static int print_log(const struct session *session, bool follows, bool as_json, struct error *err)
{
	scoped_fd int changes = follows ? inotify_init1(IN_CLOEXEC | IN_NONBLOCK) : -1;
	scoped_journal_walk walk = journal_walk(session->dir, err);

	if (changes >= 0 && walk.result == 0)
		inotify_add_watch(changes, FD_PATH(walk.lines.fd), IN_MODIFY);
	for (;;) {
		bool more_to_come = follows && session_is_running(session);
		char ignored[4096];

		while (journal_next(&walk))
			print_event(session, walk.event, walk.line, as_json);
		if (walk.result < 0 || !more_to_come || fflush(stdout) != 0)
			return walk.result;
		if (poll(&(struct pollfd){ changes, POLLIN, 0 }, 1, RECHECK_MS) > 0 &&
		    read(changes, ignored, sizeof(ignored)) < 0)
			return error_errno(err, "wait for the journal");
	}
}

static int show_log(struct invocation *call, struct error *err)
{
	if (cli_open_session(call, false, err) < 0)
		return -1;
	return print_log(call->session, cli_flag(call, "follow"), cli_flag(call, "json"), err);
}

const struct subcommand command_log = {
	.name = "log",
	.summary = "Print a session's journal",
	.options = OPTIONS(OPTION_JSON,
			   { "follow", 'f', NULL, "keep printing until the session ends" }),
	.flags = READS_PACK,
	.run = show_log,
};

static void print_alert(const struct raised_alert *alert, bool as_json, bool is_recorded)
{
	const struct journal_event *event = alert->event;
	const struct numbers *events = &event->alert.events;
	scoped_buffer details = { 0 };

	if (as_json) {
		scoped_json *json =
			event->json ? json_copy(event->json) : journal_event_to_json(event);

		field_set_number(json, "count", (int64_t)alert->count);
		print_json(json);
		return;
	}
	for (size_t i = 0; i < events->count; i++)
		buffer_printf(&details, "%s%jd", i ? ", " : "Events ", (intmax_t)events->items[i]);
	if (alert->count > 1)
		buffer_printf(&details, "; %ju times", (uintmax_t)alert->count);
	if (*event->alert.deny && is_recorded)
		buffer_printf(&details, "; --deny %jd would deny %s", (intmax_t)alert->seq,
			      event->alert.deny);
	print_line("%5jd  %-6s  %s", (intmax_t)alert->seq, severity_names[alert->severity],
		   alert->message);
	if (*event->alert.why)
		print_line("%15s%s", "", event->alert.why);
	if (details.length)
		print_line("%15s%s", "", details.data);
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

static int detect_again(struct timeline *timeline, const struct invocation *call, struct error *err)
{
	const struct session *session = call->session;
	scoped_journal_walk walk = journal_walk(session->dir, err);
	scoped_policy policy = { 0 };
	scoped_strlist profiles = { 0 };
	struct detectors *detectors;

	cli_values(call, "profile", &profiles);
	if (walk.result < 0 || layers_load(&policy, part_settings_directory(session),
					   session->argv.items[0], &profiles, err) < 0)
		return -1;
	detectors = detectors_new(
		&policy, (struct detector_hooks){ on_alert, on_repeat, .context = timeline });
	while (journal_step(&walk))
		detectors_add(detectors, walk.event);
	detectors_flush(detectors);
	detectors_free(detectors);
	return walk.result;
}

static int adopt_rule(struct invocation *call, struct error *err)
{
	scoped_event *alert = NULL;
	int64_t seq;

	if (cli_number(call, "an alert's id", cli_value(call, "deny"), &seq, err) < 0 ||
	    !(alert = journal_find(call->session->dir, seq, err)) ||
	    client_adopt_rule(call->session, alert, err) < 0)
		return -1;
	say("%s is denied in this workspace from now on; to undo that: fumehood rules --revoke",
	    alert->alert.deny);
	return 0;
}

static int alerts(struct invocation *call, struct error *err)
{
	bool denies = cli_flag(call, "deny"), relaxes = cli_flag(call, "relax"),
	     again = cli_flag(call, "again");
	scoped_timeline timeline = { 0 };

	if (denies + relaxes + again > 1 || (cli_flag(call, "profile") && !again))
		return cli_usage_error(call, err,
				       "give one of --deny, --relax and --again; -p needs --again");
	if (cli_open_session(call, denies || relaxes, err) < 0)
		return -1;
	if (call->session->pack && (denies || relaxes || again))
		return error_set(err, "a pack's alerts can only be listed");
	if (denies)
		return adopt_rule(call, err);
	if (relaxes)
		return client_send(call->session, REQUEST_RELAX, NULL, err);
	if ((again ? detect_again(&timeline, call, err)
		   : timeline_load(&timeline, call->session->dir, err)) < 0)
		return -1;
	for (size_t i = 0; i < timeline.alert_count; i++)
		print_alert(&timeline.alerts[i], cli_flag(call, "json"), !again);
	if (!timeline.alert_count && !cli_flag(call, "json"))
		say("session %s has no alert", call->session->id);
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

static void print_rating(const struct rated_event *rated, const char *kind, bool as_json)
{
	scoped_json *json = json_pack("{ss sI}", "kind", kind, "seq", (json_int_t)rated->seq);
	scoped_buffer text = { 0 };

	field_set_text(json, "what", rated->text);
	risk_to_json(rated->risk, json);
	risk_add_text(&text, rated->risk);
	if (as_json) {
		print_json(json);
		return;
	}
	print_line("%5jd  %s", (intmax_t)rated->seq, rated->text);
	print_line("       %s", text.data);
}

static void print_action(void *call, const struct rated_event *rated)
{
	print_rating(rated, "action", cli_flag(call, "json"));
}

static void print_capability(const struct capability *capability, const struct invocation *call)
{
	scoped_json *json = json_pack("{ss sI}", "kind", capability_names[capability->kind], "uses",
				      (json_int_t)capability->uses);
	scoped_buffer use = { 0 };

	field_set_text(json, "granted", capability->granted);
	field_set_list(json, "used", &capability->used);
	capability_add_use(&use, capability);
	cli_print(call, json, "%-12s %-34s %s", capability_names[capability->kind],
		  capability->granted, use.data);
}

static int capabilities(struct invocation *call, struct error *err)
{
	bool as_json = cli_flag(call, "json"), lists_actions = cli_flag(call, "actions");
	scoped_timeline timeline = { 0 };
	scoped_capabilities all = { 0 };

	if (cli_open_session(call, false, err) < 0 ||
	    timeline_load(&timeline, call->session->dir, err) < 0 ||
	    capabilities_read(&all, call->session->dir, &timeline,
			      lists_actions ? print_action : NULL, call, err) < 0)
		return -1;
	if (lists_actions)
		return 0;
	if (!as_json)
		print_line("%-12s %-34s %s", "", "GRANTED", "USED");
	for (enum capability_kind kind = 0; kind < CAPABILITY_KINDS; kind++)
		for (size_t i = 0; i < all.count; i++)
			if (all.items[i]->kind == kind)
				print_capability(all.items[i], call);
	if (!all.riskiest_count)
		return 0;
	if (!as_json)
		printf("\nThe session's risk is %s, from its riskiest event:\n",
		       risk_level(all.riskiest->risk));
	print_rating(all.riskiest, "session", as_json);
	return 0;
}

const struct subcommand command_capabilities = {
	.name = "capabilities",
	.summary = "Compare what a session was granted with what it used, and rate its risk",
	.options = OPTIONS({ "actions", 0, NULL, "rate each action instead" }, OPTION_JSON),
	.flags = READS_PACK,
	.run = capabilities,
};

static int learn(struct invocation *call, struct error *err)
{
	const struct strlist strict = { (char *[]){ "strict", NULL }, 1 };
	scoped_timeline timeline = { 0 };
	scoped_policy policy = { 0 };
	scoped_redactor *redactor = NULL;
	scoped_buffer profile = { 0 };

	if (cli_open_session(call, false, err) < 0 ||
	    timeline_load(&timeline, call->session->dir, err) < 0 ||
	    layers_load(&policy, part_settings_directory(call->session),
			call->session->argv.items[0], &strict, err) < 0 ||
	    secret_sources_new_redactor(&redactor, call->session, err) < 0 ||
	    learn_profile(&profile, call->session->dir, &timeline, &policy, redactor, err) < 0)
		return -1;
	fputs(profile.data, stdout);
	for (size_t i = 0; i < call->session->profiles.count; i++)
		if (!text_equal(call->session->profiles.items[i], "strict"))
			say("nothing but routes is copied from %s; add its denials, mounts, "
			    "variables and other settings if you want them",
			    call->session->profiles.items[i]);
	return 0;
}

const struct subcommand command_learn = {
	.name = "learn",
	.summary = "Print the narrowest profile that allows what a session did",
	.details = "Save it, read it, and give it to -p. It leaves out what was denied or raised "
		   "an alert.",
	.run = learn,
};

static int report(struct invocation *call, struct error *err)
{
	const char *fail_on = cli_value(call, "fail-on");
	bool as_html = text_equal(cli_value(call, "format"), "html");
	scoped_report_data data = { 0 };
	scoped_buffer text = { 0 };

	if (cli_open_session(call, false, err) < 0 ||
	    report_data_read(&data, call->session, err) < 0)
		return -1;
	report_write(&text, as_html ? &markup_html : &markup_markdown, &data);
	output_clear_progress();
	fwrite(text.data, 1, text.length, stdout);
	if ((fail_on || call->session->pack) && data.verification.problem) {
		scoped_free char *summary = verification_summary(&data.verification);

		return error_set(err, "session %s %s", call->session->id, summary);
	}
	for (int severity = text_index(severity_names, fail_on ?: "");
	     fail_on && severity <= SEVERITY_HIGH; severity++)
		if (data.alerts[severity])
			return error_set(err, "session %s has an alert of severity %s or higher",
					 call->session->id, fail_on);
	return 0;
}

const struct subcommand command_report = {
	.name = "report",
	.summary = "Print a report for reviewers, as Markdown or as one HTML page",
	.details =
		"The Markdown fits a pull request's comment. What looks like a secret is masked.",
	.options = OPTIONS(
		{ "format", 0, "md|html", "by default md" },
		{ "fail-on", 0, "low|medium|high", "exit 1 if an alert is at least this severe" }),
	.flags = READS_PACK | NEEDS_WORKSPACE,
	.run = report,
};
