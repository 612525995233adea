/* What a reviewer reads first: what ran, how it ended, and how much there is to look at. */
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/path.h"
#include "tui/report/sections.h"

static void write_command(struct writer *writer, const struct facts *facts)
{
	const json_t *layers =
		json_object_get(facts->start ? facts->start->start.policy : NULL, "layers");
	scoped_buffer line = { 0 };
	scoped_buffer profiles = { 0 };

	writer_fact(writer, "Ran");
	if (!facts->start) {
		writer_add(writer, SPAN_WARNING, "no start is recorded");
		return;
	}
	quote_words(&line, facts->start->start.argv.items, facts->start->start.argv.count);
	for (size_t i = 0; i < json_array_size(layers); i++) {
		buffer_printf(&profiles, "%s%s", i ? ", " : "",
			      path_base(field_text(json_array_get(layers, i), "name")));
		if (text_ends(buffer_text(&profiles), ".yaml"))
			buffer_truncate(&profiles, profiles.length - strlen(".yaml"));
	}
	writer_add(writer, SPAN_CODE, "%s", buffer_text(&line));
	writer_break(writer);
	writer_add(writer, SPAN_OURS, "in ");
	writer_add(writer, SPAN_CODE, "%s", path_base(facts->start->start.workspace));
	writer_add(writer, SPAN_OURS, ", with the profile%s ", plural(json_array_size(layers)));
	writer_add(writer, SPAN_PROSE, "%s", buffer_text(&profiles));
}

static void write_outcome(struct writer *writer, const struct facts *facts)
{
	const struct timeline *timeline = &facts->timeline;
	int64_t started = MAX(timeline->started, 0);
	char time[32];

	writer_fact(writer, "Outcome");
	if (timeline->ended) {
		writer_add(writer, timeline->status ? SPAN_WARNING : SPAN_CALM, "exit %d",
			   timeline->status);
		writer_add(writer, SPAN_OURS, " after %s",
			   chart_offset(time, MAX(timeline->ended, 0) - started));
	} else {
		writer_add(writer, SPAN_WARNING, "no end");
		writer_add(writer, SPAN_OURS, " is recorded: it still runs, or was interrupted");
	}
	clock_format(time, started);
	if (started)
		writer_add(writer, SPAN_OURS, "; started %.10s %.8s UTC", time, time + 11);
	if (facts->starts > 1)
		writer_add(writer, SPAN_OURS, ", as the last of %zu runs", facts->starts);
}

static void write_risk(struct writer *writer, const struct facts *facts)
{
	const struct rated_event *rated = facts->capabilities.riskiest;
	const char *level = risk_level(rated->risk);
	scoped_buffer reasons = { 0 };

	if (!facts->riskiest)
		return;
	risk_add_text(&reasons, rated->risk);
	writer_fact(writer, "Risk");
	writer_add(writer, span_of_severity((enum severity)text_index(severity_names, level)), "%s",
		   level);
	writer_add(writer, SPAN_OURS, " from event %jd: ", (intmax_t)rated->seq);
	writer_add(writer, SPAN_CODE, "%s", facts->riskiest);
	writer_break(writer);
	writer_add(writer, SPAN_OURS, "rated %s", buffer_text(&reasons));
}

static void write_alerts(struct writer *writer, const struct facts *facts)
{
	const char *gap = "";

	writer_fact(writer, "Alerts");
	if (!facts->timeline.alert_count)
		writer_add(writer, SPAN_OURS, "none");
	for (int severity = SEVERITY_HIGH; severity >= SEVERITY_LOW; severity--) {
		if (!facts->alerts[severity])
			continue;
		writer_add(writer, SPAN_OURS, "%s", gap);
		writer_add(writer, span_of_severity((enum severity)severity), "%zu %s",
			   facts->alerts[severity], severity_names[severity]);
		gap = ", ";
	}
}

static void write_verdicts(struct writer *writer, const struct facts *facts)
{
	const struct timeline *timeline = &facts->timeline;
	const size_t *answers = facts->answers;

	writer_fact(writer, "Denied");
	if (timeline->denials)
		writer_add(writer, SPAN_OURS, "%zu action%s", timeline->denials,
			   plural(timeline->denials));
	else
		writer_add(writer, SPAN_OURS, "nothing");
	writer_fact(writer, "Decisions");
	if (facts->masks)
		writer_add(writer, SPAN_OURS, "the user allowed %zu, masked %zu and denied %zu",
			   answers[VERDICT_ALLOW], facts->masks, answers[VERDICT_DENY]);
	else if (answers[VERDICT_ALLOW] + answers[VERDICT_DENY])
		writer_add(writer, SPAN_OURS, "the user allowed %zu and denied %zu",
			   answers[VERDICT_ALLOW], answers[VERDICT_DENY]);
	else
		writer_add(writer, SPAN_OURS, "none by the user");
	if (facts->settled_by_policy)
		writer_add(writer, SPAN_OURS, "; %zu settled by a change of policy",
			   facts->settled_by_policy);
	if (answers[VERDICT_ASK] + timeline->prompt_count)
		writer_add(writer, SPAN_OURS, "; %zu unanswered",
			   answers[VERDICT_ASK] + timeline->prompt_count);
	if (facts->allowed_unattended) {
		writer_add(writer, SPAN_OURS, "; ");
		writer_add(writer, SPAN_WARNING, "%zu allowed unseen", facts->allowed_unattended);
		writer_add(writer, SPAN_OURS, " by ");
		writer_add(writer, SPAN_CODE, "--ask allow");
	}
}

static void write_changes(struct writer *writer, const struct facts *facts)
{
	writer_fact(writer, "Changes");
	if (facts->change_count)
		writer_add(writer, SPAN_OURS, "%zu file%s, +%zu -%zu", facts->change_count,
			   plural(facts->change_count), facts->added, facts->removed);
	else
		writer_add(writer, SPAN_OURS, "none");
	if (facts->held) {
		writer_add(writer, SPAN_OURS, ", ");
		writer_add(writer, SPAN_ALARM, "%zu held", facts->held);
	}
	if (facts->rejected) {
		writer_add(writer, SPAN_OURS, ", ");
		writer_add(writer, SPAN_WARNING, "%zu with rejections", facts->rejected);
	}
	if (facts->ignored)
		writer_add(writer, SPAN_OURS, "; not shown: %zu ignored file%s", facts->ignored,
			   plural(facts->ignored));
	if (facts->exports)
		writer_add(writer, SPAN_OURS, "; not shown: what %zu export%s already applied",
			   facts->exports, plural(facts->exports));
}

static void write_work(struct writer *writer, const struct facts *facts)
{
	scoped_buffer phrase = { 0 };

	if (!facts->work.count)
		return;
	work_add_phrase(&phrase, facts->work.items);
	writer_fact(writer, "Other work");
	writer_add(writer, SPAN_PROSE, "%s", phrase.data);
	if (facts->work.count > 1)
		writer_add(writer, SPAN_OURS, ", and %zu more", facts->work.count - 1);
	writer_add(writer, SPAN_OURS, "; the diff below has only the workspace's files");
}

static void write_behind(struct writer *writer, const struct facts *facts)
{
	if (!facts->timeline.behind)
		return;
	writer_fact(writer, "Sync");
	writer_add(writer, SPAN_WARNING, "behind");
	writer_add(writer, SPAN_OURS, ", since ");
	writer_add(writer, SPAN_PROSE, "%s", facts->timeline.behind);
}

void section_overview(struct writer *writer, const struct facts *facts)
{
	scoped_free char *summary = verification_summary(&facts->verification);

	write_command(writer, facts);
	write_outcome(writer, facts);
	write_risk(writer, facts);
	write_alerts(writer, facts);
	write_verdicts(writer, facts);
	write_changes(writer, facts);
	write_work(writer, facts);
	write_behind(writer, facts);
	writer_fact(writer, "Journal");
	writer_add(writer, SPAN_OURS, "%zu event%s", facts->events, plural(facts->events));
	if (facts->events) {
		writer_add(writer, SPAN_OURS, ", last hash ");
		writer_add(writer, SPAN_CODE, "%s", facts->last_hash.hex);
	}
	writer_fact(writer, "Integrity");
	if (facts->verification.problem) {
		writer_add(writer, SPAN_ALARM, "%.*s", (int)strcspn(summary, ":") + 1, summary);
		writer_break(writer);
		writer_add(writer, SPAN_PROSE, "%s", facts->verification.problem);
	} else {
		writer_add(writer, SPAN_CALM, "%s", summary);
	}
	for (size_t i = 0; i < facts->verification.remarks.count; i++) {
		writer_break(writer);
		writer_add(writer, SPAN_PROSE, "%s", facts->verification.remarks.items[i]);
	}
}
