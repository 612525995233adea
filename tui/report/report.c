/* The sections of a report, in their order. To add one, list its function in the last table. */
#include "tui/report/report.h"

#include "core/event/describe.h"
#include "core/review/flags.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/path.h"
#include "tui/output/format.h"

static enum span span_of_severity(enum severity severity)
{
	return (enum span)(SPAN_OK + severity);
}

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
	writer_aside(out, SPAN_PLAIN, "in ");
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
	writer_aside(out, SPAN_PLAIN, "rated %s", buffer_text(&reasons));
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

static void section_overview(struct report_writer *out, const struct report_data *data)
{
	scoped_free char *summary = verification_summary(&data->verification);

	write_command(out, data);
	write_outcome(out, data);
	write_risk(out, data);
	write_alerts(out, data);
	write_verdicts(out, data);
	write_changes(out, data);
	write_work(out, data);
	if (data->timeline.behind) {
		writer_fact(out, "Sync");
		writer_add(out, SPAN_WARNING, "behind");
		writer_add(out, SPAN_PLAIN, ", since ");
		writer_add(out, SPAN_PROSE, "%s", data->timeline.behind);
	}
	writer_fact(out, "Journal");
	writer_add(out, SPAN_PLAIN, "%zu event%s", data->events, plural(data->events));
	if (data->events) {
		writer_add(out, SPAN_PLAIN, ", last hash ");
		writer_add(out, SPAN_CODE, "%s", data->last_hash.hex);
	}
	writer_fact(out, "Integrity");
	if (data->verification.problem) {
		writer_add(out, SPAN_ALARM, "%.*s", (int)strcspn(summary, ":") + 1, summary);
		writer_aside(out, SPAN_PROSE, "%s", data->verification.problem);
	} else {
		writer_add(out, SPAN_OK, "%s", summary);
	}
	for (size_t i = 0; i < data->verification.remarks.count; i++) {
		writer_aside(out, SPAN_PROSE, "%s", data->verification.remarks.items[i]);
	}
}

static void write_alert(struct report_writer *out, const struct report_data *data,
			const struct raised_alert *alert)
{
	const char *message = alert->event->alert.message;
	scoped_buffer response = { 0 };
	intptr_t relaxed = (intptr_t)table_get(&data->relaxed, NUMBER_KEY(alert->seq));

	event_describe_response(&response, alert->event);
	if (relaxed)
		buffer_printf(&response, ", and the user relaxed it at event %jd",
			      (intmax_t)relaxed);
	writer_cell(out, span_of_severity(alert->severity), "%s", severity_names[alert->severity]);
	writer_cell(out, SPAN_PROSE, "%s", message);
	writer_add(out, SPAN_PLAIN, "%s", buffer_text(&response));
	if (*alert->event->alert.why) {
		writer_aside(out, SPAN_PROSE, "%s", alert->event->alert.why);
	}
	writer_cell(out, SPAN_PLAIN, "%ju", (uintmax_t)alert->count);
	writer_cell(out, SPAN_PLAIN, "%jd", (intmax_t)alert->seq);
}

static void section_alerts(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;

	writer_table(out, COLUMNS({ "Severity", COLUMN_SHORT }, { "Alert", COLUMN_TEXT },
				  { "Times", COLUMN_NUMBER }, { "Event", COLUMN_NUMBER }));
	for (int severity = SEVERITY_HIGH; severity >= SEVERITY_LOW; severity--)
		for (size_t i = 0; i < timeline->alert_count; i++)
			if ((int)timeline->alerts[i].severity == severity && writer_row(out))
				write_alert(out, data, &timeline->alerts[i]);
}

static void write_subject(struct report_writer *out, const struct verdict_row *row)
{
	writer_cell(out, SPAN_CODE, "%s", row->what);
	if (*row->rule || *row->why)
		writer_aside(out, SPAN_PLAIN, "%s", *row->rule ? "rule " : "");
	if (*row->rule) {
		writer_add(out, SPAN_CODE, "%s", row->rule);
		writer_add(out, SPAN_PLAIN, "%s", *row->why ? ": " : "");
	}
	if (*row->why && row->by == BY_USER)
		writer_add(out, SPAN_PLAIN, "note: ");
	writer_add(out, SPAN_PROSE, "%s", row->why);
}

static void section_denials(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "Attempt", COLUMN_TEXT }, { "By", COLUMN_SHORT },
				  { "Times", COLUMN_NUMBER }, { "Event", COLUMN_NUMBER }));
	for (size_t i = 0; i < data->denials.count; i++) {
		const struct verdict_row *denial = data->denials.items[i];

		if (!writer_row(out))
			continue;
		write_subject(out, denial);
		writer_cell(out, SPAN_PLAIN, "%s",
			    denial->by < 0 ? "unknown" : decider_names[denial->by]);
		writer_cell(out, SPAN_PLAIN, "%zu", denial->count);
		writer_cell(out, SPAN_PLAIN, "%jd", (intmax_t)denial->seq);
	}
	writer_omit(out, UNIT_ROW, data->denials.dropped);
}

static void section_decisions(struct report_writer *out, const struct report_data *data)
{
	static const char *const answers[] = { "denied", "withdrawn", "allowed" };

	writer_table(out, COLUMNS({ "Asked to", COLUMN_TEXT }, { "Answer", COLUMN_SHORT },
				  { "Scope", COLUMN_SHORT }, { "Event", COLUMN_NUMBER }));
	for (size_t i = 0; i < data->decisions.count; i++) {
		const struct verdict_row *decision = data->decisions.items[i];

		if (!writer_row(out))
			continue;
		write_subject(out, decision);
		writer_cell(out, decision->verdict == VERDICT_ALLOW ? SPAN_OK : SPAN_WARNING, "%s",
			    decision->masks ? "masked" : answers[decision->verdict]);
		if (decision->verdict != VERDICT_ASK && decision->by != BY_USER)
			writer_add(out, SPAN_PLAIN, " by the policy");
		writer_cell(out, SPAN_PROSE, "%s", decision->scope);
		writer_cell(out, SPAN_PLAIN, "%jd", (intmax_t)decision->seq);
	}
	writer_omit(out, UNIT_ROW, data->decisions.dropped);
}

static void section_notes(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;

	writer_table(out, COLUMNS({ "On", COLUMN_TEXT }, { "Note", COLUMN_TEXT },
				  { "By", COLUMN_TEXT }));
	array_foreach(const struct reviewer_note, note, timeline->notes, timeline->note_count) {
		if (!writer_row(out))
			continue;
		if (note->path)
			writer_cell(out, SPAN_CODE, "%s", note->path);
		else
			writer_cell(out, SPAN_PLAIN, "event %jd", (intmax_t)note->event);
		writer_cell(out, SPAN_PROSE, "%s", note->text);
		writer_cell(out, SPAN_PROSE, "%s", note->author);
	}
}

static void write_receipt(struct report_writer *out, const struct journal_event *event)
{
	size_t files = event->export.paths.count;
	size_t hunks = event->export.hunks.count;

	writer_cell(out, SPAN_PLAIN, "%s ", event->type == EVENT_UNDO ? "took back" : "applied");
	if (*event->export.branch)
		writer_add(out, SPAN_PLAIN, "the branch ");
	if (*event->export.branch)
		writer_add(out, SPAN_CODE, "%s", event->export.branch);
	else if (hunks)
		writer_add(out, SPAN_PLAIN, "%zu hunk%s in %zu file%s", hunks, plural(hunks), files,
			   plural(files));
	else
		writer_add(out, SPAN_PLAIN, "%zu file%s", files, plural(files));
	if (event->export.beside)
		writer_add(out, SPAN_PLAIN, " beside the workspace");
	writer_cell(out, SPAN_PROSE, "%s", event->export.approver);
	writer_cell(out, SPAN_PLAIN, "%jd", (intmax_t)event->seq);
}

static void section_exports(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "Export", COLUMN_TEXT }, { "Approved by", COLUMN_TEXT },
				  { "Event", COLUMN_NUMBER }));
	for (size_t i = 0; i < data->receipts.count; i++)
		if (writer_row(out))
			write_receipt(out, data->receipts.items[i]);
}

static void section_syncs(struct report_writer *out, const struct report_data *data)
{
	if (data->routine_syncs)
		writer_paragraph(out, SPAN_PLAIN,
				 "%zu sync%s only brought in files that the user saved.",
				 data->routine_syncs, plural(data->routine_syncs));
	writer_table(out, COLUMNS({ "Sync", COLUMN_TEXT }, { "Event", COLUMN_NUMBER }));
	for (size_t i = 0; i < data->syncs.count; i++) {
		const struct journal_event *event = data->syncs.items[i];
		scoped_buffer text = { 0 };

		if (!writer_row(out))
			continue;
		event_describe(&text, event);
		writer_cell(out, SPAN_PROSE, "%s", text.data);
		writer_cell(out, SPAN_PLAIN, "%jd", (intmax_t)event->seq);
	}
	writer_omit(out, UNIT_ROW, data->syncs_dropped);
}

static void write_flags(struct report_writer *out, const struct change *change)
{
	for (unsigned int bit = 0; flag_texts[bit].name; bit++) {
		bool is_held = FLAGS_HELD & 1U << bit;

		if (!(change->flags & 1U << bit))
			continue;
		writer_aside(out, is_held ? SPAN_ALARM : SPAN_WARNING, "%s%s",
			     is_held ? "held: " : "", flag_texts[bit].name);
		writer_add(out, SPAN_PLAIN, " %s",
			   1U << bit == FLAG_SECRET && change->secret ? change->secret
								      : flag_texts[bit].meaning);
	}
}

static void write_rejections(struct report_writer *out, const struct change *change)
{
	size_t count = 0;

	for (size_t i = 0; i < change->hunk_count; i++)
		count += hunk_is_rejected(&change->hunks[i]);
	if (!count)
		return;
	writer_aside(out, SPAN_WARNING, "rejected");
	writer_add(out, SPAN_PLAIN, " in %zu of %zu hunk%s", count, change->hunk_count,
		   plural(change->hunk_count));
}

static void section_changes(struct report_writer *out, const struct report_data *data)
{
	for (size_t i = 0; i < data->review->warnings.count; i++) {
		writer_paragraph(out, SPAN_WARNING, "warning");
		writer_add(out, SPAN_PLAIN, " ");
		writer_add(out, SPAN_PROSE, "%s", data->review->warnings.items[i]);
	}
	if (data->change_count) {
		writer_paragraph(out, SPAN_PLAIN, "Digest, for ");
		writer_add(out, SPAN_CODE, "apply --expect");
		writer_add(out, SPAN_PLAIN, ": ");
		writer_add(out, SPAN_CODE, "%s", data->digest.hex);
	}
	writer_table(out, COLUMNS({ "File", COLUMN_TEXT }, { "Status", COLUMN_SHORT },
				  { "Lines", COLUMN_NUMBER }));
	for (size_t i = 0; i < data->change_count; i++) {
		const struct change *change = data->changes[i];
		scoped_buffer path = { 0 };

		if (!writer_row(out))
			continue;
		format_change_path(&path, change);
		writer_cell(out, SPAN_CODE, "%s", buffer_text(&path));
		write_flags(out, change);
		write_rejections(out, change);
		writer_cell(out, SPAN_PLAIN, "%s", change_status_names[change_status(change)]);
		writer_cell(out, SPAN_PLAIN, "+%zu -%zu", change->added, change->removed);
	}
}

static void section_work(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "Work", COLUMN_TEXT }, { "To export it", COLUMN_TEXT }));
	for (size_t i = 0; i < data->work.count; i++) {
		scoped_buffer line = { 0 }, command = { 0 };

		if (!writer_row(out))
			continue;
		format_work(&line, &data->work.items[i]);
		work_add_command(&command, &data->work.items[i]);
		writer_cell(out, SPAN_PROSE, "%s", line.data);
		writer_cell(out, command.length ? SPAN_CODE : SPAN_PLAIN, "%s",
			    command.length ? command.data : "not possible");
	}
}

/* Skip git's header, because the heading and the hunk descriptions say the same. */
static void on_line(void *out, enum patch_part part, const char *text, size_t length)
{
	if (part != PATCH_HEADER)
		writer_line(out, part, text, length - 1);
}

static bool has_key(const struct report_data *data, const struct side *side)
{
	return redact_has_private_key(data->redactor, buffer_text(&side->text.bytes),
				      side->text.bytes.length);
}

static int write_patch(struct report_writer *out, const struct report_data *data,
		       struct change *change, struct error *err)
{
	const struct patch_sink sink = { on_line, out, .skip_binary = true };

	if (change_open(change, &data->review->overlay, err) < 0)
		return -1;
	/* A hunk can show the middle of a key, which the redactor would not recognise. */
	if (has_key(data, &change->old) || has_key(data, &change->new)) {
		writer_paragraph(out, SPAN_WARNING, "withheld");
		writer_add(out, SPAN_PLAIN, " because the file has a private key; see ");
		writer_add(out, SPAN_CODE, "fumehood diff");
		writer_add(out, SPAN_PLAIN, ".");
		return 0;
	}
	marks_restore(&data->marks, change);
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count) {
		scoped_buffer line = { 0 };

		if (hunk_is_rejected(hunk))
			buffer_add_text(&line,
					hunk->marks[1] ? "rejected in part: " : "rejected: ");
		else if (hunk->kind == HUNK_TEXT)
			continue;
		format_hunk(&line, change, hunk);
		writer_line(out, PATCH_HEADER, line.data, line.length);
	}
	return patch_write(change, &data->review->overlay, &sink, err);
}

static void section_diff(struct report_writer *out, const struct report_data *data)
{
	size_t done = 0;

	for (; done < data->change_count && !writer_is_full(out); done++) {
		struct change *change = data->changes[done];
		struct error err;

		writer_heading(out, change->path);
		if (change->flags & FLAGS_HELD) {
			writer_add(out, SPAN_PLAIN, " ");
			writer_add(out, SPAN_ALARM, "held");
		}
		if (write_patch(out, data, change, &err) < 0) {
			writer_paragraph(out, SPAN_PLAIN, "It cannot be shown: ");
			writer_add(out, SPAN_PROSE, "%s", err.message);
		}
		change_close(change);
	}
	writer_omit(out, UNIT_FILE, data->change_count - done);
}

static void section_timeline(struct report_writer *out, const struct report_data *data)
{
	struct chart chart;

	chart_count(&chart, &data->timeline);
	if (chart.from)
		writer_chart(out, &chart);
}

static void write_run(struct report_writer *out, const struct execution *run)
{
	char time[32];

	writer_cell(out, SPAN_PLAIN, "%.8s", clock_format(time, MAX(run->started, 0)) + 11);
	writer_cell(out, SPAN_CODE, "%s", run->line);
	/* Do not mention the only child of a shell, because the line already names it. */
	if (run->descendants > (run->role == ROLE_SHELL)) {
		writer_aside(out, SPAN_PLAIN, "started %u program%s", run->descendants,
			     plural(run->descendants));
	}
	if (run->state == EXECUTION_DENIED)
		writer_cell(out, SPAN_ALARM, "denied");
	else if (run->state == EXECUTION_EXITED)
		writer_cell(out, run->status ? SPAN_WARNING : SPAN_PLAIN, "exit %d", run->status);
	else
		writer_cell(out, SPAN_PLAIN, "%s",
			    run->state == EXECUTION_ACTIVE ? "no end" : "ended");
	writer_cell(out, SPAN_PLAIN, "%s",
		    run->ended > 0 ? chart_offset(time, run->ended - MAX(run->started, 0)) : "");
	writer_cell(out, SPAN_PLAIN, "%jd", (intmax_t)run->seq);
}

static void section_commands(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "UTC", COLUMN_SHORT }, { "Command", COLUMN_TEXT },
				  { "Result", COLUMN_SHORT }, { "Took", COLUMN_NUMBER },
				  { "Event", COLUMN_NUMBER }));
	for (size_t i = 0; i < data->timeline.execution_count; i++)
		if (!data->timeline.executions[i]->above && writer_row(out))
			write_run(out, data->timeline.executions[i]);
}

static void write_host(struct report_writer *out, const struct contacted_host *host)
{
	unsigned int denials = host->denied + host->requests_denied;
	char size[8];

	writer_cell(out, SPAN_CODE, "%s", host->name);
	if (host->reason) {
		writer_aside(out, SPAN_PROSE, "%s", host->reason);
	}
	writer_cell(out, SPAN_PLAIN, "%u", host->allowed);
	writer_cell(out, denials ? SPAN_WARNING : SPAN_PLAIN, "%u", denials);
	writer_cell(out, SPAN_PLAIN, "%u", host->requests);
	if (host->requests_denied) {
		writer_add(out, SPAN_PLAIN, ", ");
		writer_add(out, SPAN_WARNING, "%u denied", host->requests_denied);
	}
	writer_cell(out, SPAN_PLAIN, "%s", text_size(size, host->sent));
	writer_cell(out, SPAN_PLAIN, "%s", text_size(size, host->received));
}

static void section_hosts(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;

	writer_table(out, COLUMNS({ "Host", COLUMN_TEXT }, { "Allowed", COLUMN_NUMBER },
				  { "Denied", COLUMN_NUMBER }, { "Requests", COLUMN_NUMBER },
				  { "Bytes out", COLUMN_NUMBER }, { "Bytes in", COLUMN_NUMBER }));
	/*
	 * List reached hosts first, so that a flood of denials cannot push them out of the table.
	 */
	for (int reached = 1; reached >= 0; reached--)
		for (size_t i = 0; i < timeline->host_count; i++)
			if ((timeline->hosts[i]->allowed > 0) == reached && writer_row(out))
				write_host(out, timeline->hosts[i]);
}

static void write_grant(struct report_writer *out, const struct capability *capability)
{
	scoped_buffer use = { 0 };

	capability_add_use(&use, capability);
	writer_cell(out, SPAN_CODE, "%s", capability->granted);
	writer_cell(out, SPAN_PROSE, "%s", buffer_text(&use));
}

static void section_credentials(struct report_writer *out, const struct report_data *data)
{
	const struct capabilities *all = &data->capabilities;

	writer_table(out, COLUMNS({ "Credential", COLUMN_TEXT }, { "Used", COLUMN_TEXT }));
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i]->kind == CAPABILITY_CREDENTIALS && writer_row(out))
			write_grant(out, all->items[i]);
}

static void section_grants(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "Kind", COLUMN_SHORT }, { "Granted", COLUMN_TEXT },
				  { "Used", COLUMN_TEXT }));
	for (int used = 1; used >= 0; used--) {
		for (enum capability_kind kind = 0; kind < CAPABILITY_CREDENTIALS; kind++) {
			for (size_t i = 0; i < data->capabilities.count; i++) {
				const struct capability *grant = data->capabilities.items[i];

				if (grant->kind != kind || (grant->uses > 0) != used ||
				    !writer_row(out))
					continue;
				writer_cell(out, SPAN_PLAIN, "%s", capability_names[kind]);
				write_grant(out, grant);
			}
		}
	}
}

/* The most important sections come first. The last one gets all the remaining space. */
static const struct {
	struct section_head head;
	void (*write)(struct report_writer *, const struct report_data *);
} sections[] = {
	{ { "Overview", "log", false }, section_overview },
	{ { "Alerts", "alerts", false }, section_alerts },
	{ { "Denied", "log", false }, section_denials },
	{ { "Decisions", "log", false }, section_decisions },
	{ { "Notes", "log", false }, section_notes },
	{ { "Exports", "receipts", false }, section_exports },
	{ { "Changed files", "changes", false }, section_changes },
	{ { "Other work", "changes --work", false }, section_work },
	{ { "Syncs", "log", true }, section_syncs },
	{ { "Timeline", "log", true }, section_timeline },
	{ { "Commands", "log", true }, section_commands },
	{ { "Hosts", "log", true }, section_hosts },
	{ { "Credentials", "capabilities", true }, section_credentials },
	{ { "Granted against used", "capabilities", true }, section_grants },
	{ { "Diff", "diff", true }, section_diff },
};

void report_write(struct buffer *out, const struct markup *markup, const struct report_data *data)
{
	const struct session *session = data->session;
	struct report_writer *writer = writer_new(markup, data->redactor);
	scoped_free char *subject = session->name ? xasprintf("%s (%s)", session->id, session->name)
						  : xstrdup(session->id);

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		writer_section(writer, &sections[i].head, ARRAY_SIZE(sections) - 1 - i);
		sections[i].write(writer, data);
	}
	writer_finish(writer, subject, out);
}
