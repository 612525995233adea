/* The first section, which says what ran, how it ended, and how much there is to review. */
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/path.h"
#include "tui/report/sections.h"

static void write_command(struct report_writer *out, const struct report_data *data)
{
	const json_t *layers =
		json_object_get(data->start ? data->start->start.policy : NULL, "layers");
	scoped_buffer line = { 0 };
	scoped_buffer profiles = { 0 };

	writer_fact(out, "Ran");
	if (!data->start) {
		writer_add(out, SPAN_WARNING, "no start is recorded");
		return;
	}
	quote_words(&line, data->start->start.argv.items, data->start->start.argv.count);
	for (size_t i = 0; i < json_array_size(layers); i++) {
		buffer_printf(&profiles, "%s%s", i ? ", " : "",
			      path_base(field_text(json_array_get(layers, i), "name")));
		if (text_ends(buffer_text(&profiles), ".yaml"))
			buffer_truncate(&profiles, profiles.length - strlen(".yaml"));
	}
	writer_add(out, SPAN_CODE, "%s", buffer_text(&line));
	writer_break(out);
	writer_add(out, SPAN_PLAIN, "in ");
	writer_add(out, SPAN_CODE, "%s", path_base(data->start->start.workspace));
	writer_add(out, SPAN_PLAIN, ", with the profile%s ", plural(json_array_size(layers)));
	writer_add(out, SPAN_PROSE, "%s", buffer_text(&profiles));
}

static void write_outcome(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;
	int64_t started = MAX(timeline->started, 0);
	char time[32];

	writer_fact(out, "Outcome");
	if (timeline->ended) {
		writer_add(out, timeline->status ? SPAN_WARNING : SPAN_OK, "exit %d",
			   timeline->status);
		writer_add(out, SPAN_PLAIN, " after %s",
			   chart_offset(time, MAX(timeline->ended, 0) - started));
	} else {
		writer_add(out, SPAN_WARNING, "no end");
		writer_add(out, SPAN_PLAIN, " is recorded: it still runs, or was interrupted");
	}
	clock_format(time, started);
	if (started)
		writer_add(out, SPAN_PLAIN, "; started %.10s %.8s UTC", time, time + 11);
	if (data->starts > 1)
		writer_add(out, SPAN_PLAIN, ", as the last of %zu runs", data->starts);
}

static void write_risk(struct report_writer *out, const struct report_data *data)
{
	const struct rated_event *rated = data->capabilities.riskiest;
	const char *level = risk_level(rated->risk);
	scoped_buffer reasons = { 0 };

	if (!data->riskiest)
		return;
	risk_add_text(&reasons, rated->risk);
	writer_fact(out, "Risk");
	writer_add(out, span_of_severity((enum severity)text_index(severity_names, level)), "%s",
		   level);
	writer_add(out, SPAN_PLAIN, " from event %jd: ", (intmax_t)rated->seq);
	writer_add(out, SPAN_CODE, "%s", data->riskiest);
	writer_break(out);
	writer_add(out, SPAN_PLAIN, "rated %s", buffer_text(&reasons));
}

static void write_alerts(struct report_writer *out, const struct report_data *data)
{
	const char *gap = "";

	writer_fact(out, "Alerts");
	if (!data->timeline.alert_count)
		writer_add(out, SPAN_PLAIN, "none");
	for (int severity = SEVERITY_HIGH; severity >= SEVERITY_LOW; severity--) {
		if (!data->alerts[severity])
			continue;
		writer_add(out, SPAN_PLAIN, "%s", gap);
		writer_add(out, span_of_severity((enum severity)severity), "%zu %s",
			   data->alerts[severity], severity_names[severity]);
		gap = ", ";
	}
}

static void write_verdicts(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;
	const size_t *answers = data->answers;

	writer_fact(out, "Denied");
	if (timeline->denials)
		writer_add(out, SPAN_PLAIN, "%zu action%s", timeline->denials,
			   plural(timeline->denials));
	else
		writer_add(out, SPAN_PLAIN, "nothing");
	writer_fact(out, "Decisions");
	if (data->masks)
		writer_add(out, SPAN_PLAIN, "the user allowed %zu, masked %zu and denied %zu",
			   answers[VERDICT_ALLOW], data->masks, answers[VERDICT_DENY]);
	else if (answers[VERDICT_ALLOW] + answers[VERDICT_DENY])
		writer_add(out, SPAN_PLAIN, "the user allowed %zu and denied %zu",
			   answers[VERDICT_ALLOW], answers[VERDICT_DENY]);
	else
		writer_add(out, SPAN_PLAIN, "none by the user");
	if (data->settled_by_policy)
		writer_add(out, SPAN_PLAIN, "; %zu settled by a change of policy",
			   data->settled_by_policy);
	if (answers[VERDICT_ASK] + timeline->prompt_count)
		writer_add(out, SPAN_PLAIN, "; %zu unanswered",
			   answers[VERDICT_ASK] + timeline->prompt_count);
	if (data->allowed_unattended) {
		writer_add(out, SPAN_PLAIN, "; ");
		writer_add(out, SPAN_WARNING, "%zu allowed unseen", data->allowed_unattended);
		writer_add(out, SPAN_PLAIN, " by ");
		writer_add(out, SPAN_CODE, "--ask allow");
	}
}

static void write_changes(struct report_writer *out, const struct report_data *data)
{
	writer_fact(out, "Changes");
	if (data->change_count)
		writer_add(out, SPAN_PLAIN, "%zu file%s, +%zu -%zu", data->change_count,
			   plural(data->change_count), data->added, data->removed);
	else
		writer_add(out, SPAN_PLAIN, "none");
	if (data->held) {
		writer_add(out, SPAN_PLAIN, ", ");
		writer_add(out, SPAN_ALARM, "%zu held", data->held);
	}
	if (data->rejected) {
		writer_add(out, SPAN_PLAIN, ", ");
		writer_add(out, SPAN_WARNING, "%zu with rejections", data->rejected);
	}
	if (data->ignored)
		writer_add(out, SPAN_PLAIN, "; not shown: %zu ignored file%s", data->ignored,
			   plural(data->ignored));
	if (data->exports)
		writer_add(out, SPAN_PLAIN, "; not shown: what %zu export%s already applied",
			   data->exports, plural(data->exports));
}

static void write_work(struct report_writer *out, const struct report_data *data)
{
	scoped_buffer phrase = { 0 };

	if (!data->work.count)
		return;
	work_add_phrase(&phrase, data->work.items);
	writer_fact(out, "Other work");
	writer_add(out, SPAN_PROSE, "%s", phrase.data);
	if (data->work.count > 1)
		writer_add(out, SPAN_PLAIN, ", and %zu more", data->work.count - 1);
	writer_add(out, SPAN_PLAIN, "; the diff below has only the workspace's files");
}

static void write_behind(struct report_writer *out, const struct report_data *data)
{
	if (!data->timeline.behind)
		return;
	writer_fact(out, "Sync");
	writer_add(out, SPAN_WARNING, "behind");
	writer_add(out, SPAN_PLAIN, ", since ");
	writer_add(out, SPAN_PROSE, "%s", data->timeline.behind);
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
	write_behind(out, data);
	writer_fact(out, "Journal");
	writer_add(out, SPAN_PLAIN, "%zu event%s", data->events, plural(data->events));
	if (data->events) {
		writer_add(out, SPAN_PLAIN, ", last hash ");
		writer_add(out, SPAN_CODE, "%s", data->last_hash.hex);
	}
	writer_fact(out, "Integrity");
	if (data->verification.problem) {
		writer_add(out, SPAN_ALARM, "%.*s", (int)strcspn(summary, ":") + 1, summary);
		writer_break(out);
		writer_add(out, SPAN_PROSE, "%s", data->verification.problem);
	} else {
		writer_add(out, SPAN_OK, "%s", summary);
	}
	for (size_t i = 0; i < data->verification.remarks.count; i++) {
		writer_break(out);
		writer_add(out, SPAN_PROSE, "%s", data->verification.remarks.items[i]);
	}
}
