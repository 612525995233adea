#include "tui/report/overview.h"

#include "core/event/reviewers.h"
#include "core/review/work_text.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/path.h"

static void write_command(struct report_writer *out, const struct report_data *data)
{
	const json_t *layers =
		json_object_get(data->start ? data->start->start.policy : NULL, "layers");
	scoped_buffer line = { 0 };
	scoped_buffer profiles = { 0 };

	if (!data->start) {
		writer_fact(out, "Ran|{warning:no start is recorded}");
		return;
	}
	quote_words(&line, data->start->start.argv.items, data->start->start.argv.count);
	for (size_t i = 0; i < json_array_size(layers); i++) {
		buffer_printf(&profiles, "%s%s", i ? ", " : "",
			      path_base(field_text(json_array_get(layers, i), "name")));
		if (text_ends(buffer_text(&profiles), ".yaml"))
			buffer_truncate(&profiles, profiles.length - strlen(".yaml"));
	}
	writer_fact(out, "Ran|{code:%s}\nin {code:%s}, with the profile%s {prose:%s}",
		    buffer_text(&line), path_base(data->start->start.workspace),
		    plural(json_array_size(layers)), buffer_text(&profiles));
}

static void write_outcome(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;
	int64_t started = MAX(timeline->started, 0);
	char time[32];

	if (timeline->ended)
		writer_fact(out, "Outcome|{%s:exit %d} after %s",
			    timeline->status ? "warning" : "ok", timeline->status,
			    chart_offset(time, MAX(timeline->ended, 0) - started));
	else
		writer_fact(
			out,
			"Outcome|{warning:no end} is recorded: it still runs, or was interrupted");
	clock_format(time, started);
	if (started)
		writer_add(out, "; started %.10s %.8s UTC", time, time + 11);
	if (data->starts > 1)
		writer_add(out, ", as the last of %zu runs", data->starts);
}

static void write_risk(struct report_writer *out, const struct report_data *data)
{
	const struct rated_event *rated = data->capabilities.riskiest;
	const char *level = risk_level(rated->risk);
	scoped_buffer reasons = { 0 };

	if (!data->riskiest)
		return;
	risk_add_text(&reasons, rated->risk);
	writer_fact(out, "Risk|{%s:%s} from event %jd: {code:%s}\nrated %s",
		    severity_spans[text_index(severity_names, level)], level, (intmax_t)rated->seq,
		    data->riskiest, buffer_text(&reasons));
}

static void write_alerts(struct report_writer *out, const struct report_data *data)
{
	const char *gap = "";

	writer_fact(out, "Alerts|%s", data->timeline.alert_count ? "" : "none");
	for (int severity = SEVERITY_HIGH; severity >= SEVERITY_LOW; severity--) {
		if (!data->alerts[severity])
			continue;
		writer_add(out, "%s{%s:%zu %s}", gap, severity_spans[severity],
			   data->alerts[severity], severity_names[severity]);
		gap = ", ";
	}
}

static void write_verdicts(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;
	const size_t *answers = data->answers;

	if (timeline->denials)
		writer_fact(out, "Denied|%zu action%s", timeline->denials,
			    plural(timeline->denials));
	else
		writer_fact(out, "Denied|nothing");
	if (answers[WAS_MASKED])
		writer_fact(out, "Decisions|the user allowed %zu, masked %zu and denied %zu",
			    answers[WAS_ALLOWED], answers[WAS_MASKED], answers[WAS_DENIED]);
	else if (answers[WAS_ALLOWED] + answers[WAS_DENIED])
		writer_fact(out, "Decisions|the user allowed %zu and denied %zu",
			    answers[WAS_ALLOWED], answers[WAS_DENIED]);
	else
		writer_fact(out, "Decisions|none by the user");
	if (data->by_approver[WAS_ALLOWED] + data->by_approver[WAS_DENIED])
		writer_add(out, "; the approver allowed %zu and denied %zu",
			   data->by_approver[WAS_ALLOWED], data->by_approver[WAS_DENIED]);
	if (data->settled_by_policy)
		writer_add(out, "; %zu settled by a change of policy", data->settled_by_policy);
	if (answers[WAS_WITHDRAWN] + timeline->prompt_count)
		writer_add(out, "; %zu unanswered",
			   answers[WAS_WITHDRAWN] + timeline->prompt_count);
	if (data->allowed_unattended)
		writer_add(out, "; {warning:%zu allowed unseen} by {code:--ask allow}",
			   data->allowed_unattended);
}

static void write_changes(struct report_writer *out, const struct report_data *data)
{
	size_t applied = data->change_count - data->unapplied;

	if (data->unapplied)
		writer_fact(out, "Changes|%zu file%s, +%zu -%zu", data->unapplied,
			    plural(data->unapplied), data->added, data->removed);
	else
		writer_fact(out, "Changes|none%s",
			    applied || data->exports ? " left to apply" : "");
	if (data->held)
		writer_add(out, ", {alarm:%zu held}", data->held);
	if (data->rejected)
		writer_add(out, ", {warning:%zu with rejections}", data->rejected);
	if (data->ignored)
		writer_add(out, "; not shown: %zu ignored file%s", data->ignored,
			   plural(data->ignored));
	if (applied)
		writer_add(out, "; {warning:%zu change%s already applied}", applied,
			   plural(applied));
	if (data->exports && data->session->pack)
		writer_add(out,
			   "\n{warning:%zu export%s before packing} applied changes that only "
			   "{code:fumehood replay} shows",
			   data->exports, plural(data->exports));
}

static void write_work(struct report_writer *out, const struct report_data *data)
{
	scoped_free char *phrase = data->work.count ? work_phrase(data->work.items) : NULL;

	if (!phrase)
		return;
	writer_fact(out, "Other work|{prose:%s}", phrase);
	if (data->work.count > 1)
		writer_add(out, ", and %zu more", data->work.count - 1);
	writer_add(out, "; the diff below has only the workspace's files");
}

static void write_reviews(struct report_writer *out, const struct timeline *timeline)
{
	array_foreach(const struct loaded_review, review, timeline->reviews,
		      timeline->review_count) {
		const struct review_event *about = review->about;

		writer_fact(out, "Review|{%s:%s} (%s) by {prose:%s}",
			    about->verdict == REVIEW_APPROVE ? "ok" : "warning",
			    review_verdict_phrase(about->verdict), reviewer_trust(about),
			    about->reviewer);
		if (review_is_outdated(timeline, about))
			writer_add(out, ", {warning:before the latest changes}");
		if (*about->summary)
			writer_add(out, "\n{prose:%s}", about->summary);
	}
}

void section_overview(struct report_writer *out, const struct report_data *data)
{
	scoped_free char *summary = verification_summary(&data->verification);

	write_command(out, data);
	write_outcome(out, data);
	write_risk(out, data);
	write_alerts(out, data);
	write_verdicts(out, data);
	write_changes(out, data);
	write_work(out, data);
	write_reviews(out, &data->timeline);
	if (data->timeline.behind)
		writer_fact(out, "Sync|{warning:behind}, since {prose:%s}", data->timeline.behind);
	writer_fact(out, "Journal|%zu event%s", data->events, plural(data->events));
	if (data->events)
		writer_add(out, ", last hash {code:%s}", data->last_hash.hex);
	if (data->verification.problem)
		writer_fact(out, "Integrity|{alarm:%.*s}\n{prose:%s}",
			    (int)strcspn(summary, ":") + 1, summary, data->verification.problem);
	else
		writer_fact(out, "Integrity|{ok:%s}", summary);
	for (size_t i = 0; i < data->verification.remarks.count; i++)
		writer_add(out, "\n{prose:%s}", data->verification.remarks.items[i]);
}
