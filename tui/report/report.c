/* The sections of a report, in their order. To add one, list its function in the last table. */
#include "tui/report/report.h"

#include "core/event/describe.h"
#include "core/review/tried.h"
#include "core/review/work_text.h"
#include "core/util/clock.h"
#include "tui/output/format.h"
#include "tui/report/overview.h"
#include "tui/report/tools.h"

static void write_alert(struct report_writer *out, const struct report_data *data,
			const struct raised_alert *alert)
{
	scoped_buffer response = { 0 };
	intptr_t relaxed = (intptr_t)table_get(&data->relaxed, NUMBER_KEY(alert->seq));

	event_describe_response(&response, alert->event);
	writer_row(out, "{%s:%s}|{prose:%s}%s", severity_spans[alert->severity],
		   severity_names[alert->severity], alert->event->alert.message,
		   buffer_text(&response));
	if (relaxed)
		writer_add(out, ", and the user relaxed it at event %jd", (intmax_t)relaxed);
	writer_add(out, "\n{prose:%s}|%ju|%jd", alert->event->alert.why, (uintmax_t)alert->count,
		   (intmax_t)alert->seq);
}

static void section_alerts(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;

	writer_table(out, COLUMNS({ "Severity", COLUMN_SHORT }, { "Alert", COLUMN_TEXT },
				  { "Times", COLUMN_NUMBER }, { "Event", COLUMN_NUMBER }));
	for (int severity = SEVERITY_HIGH; severity >= SEVERITY_LOW; severity--)
		for (size_t i = 0; i < timeline->alert_count; i++)
			if ((int)timeline->alerts[i].severity == severity)
				write_alert(out, data, &timeline->alerts[i]);
}

/* Starts a row with the action, and the rule and reason for its verdict. */
static void start_verdict_row(struct report_writer *out, const struct event_row *row)
{
	const struct recorded_decision *decision = &row->event->answer.decision;
	const char *why = decision->by == BY_USER ? decision->note : decision->why;

	writer_row(out, "{code:%s}\n", row->what);
	if (*decision->rule)
		writer_add(out, "rule {code:%s}%s", decision->rule, *why ? ": " : "");
	writer_add(out, "%s{prose:%s}", *why && decision->by == BY_USER ? "note: " : "", why);
}

static void section_denials(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "Attempt", COLUMN_TEXT }, { "By", COLUMN_SHORT },
				  { "Times", COLUMN_NUMBER }, { "Event", COLUMN_NUMBER }));
	array_foreach(const struct event_row, row, data->denials.items, data->denials.count) {
		start_verdict_row(out, row);
		writer_add(out, "|%s|%zu|%jd", decider_names[row->event->answer.decision.by],
			   row->count, (intmax_t)row->event->seq);
	}
	writer_omit(out, UNIT_ROW, data->denials.dropped);
}

static void section_decisions(struct report_writer *out, const struct report_data *data)
{
	static const char *const kinds[] = { "denied", "allowed", "masked", "withdrawn" };

	writer_table(out, COLUMNS({ "Asked to", COLUMN_TEXT }, { "Answer", COLUMN_SHORT },
				  { "Scope", COLUMN_SHORT }, { "Event", COLUMN_NUMBER }));
	array_foreach(const struct event_row, row, data->decisions.items, data->decisions.count) {
		const struct answer_event *answer = &row->event->answer;
		enum answer_kind kind = answer_kind_of(answer);

		start_verdict_row(out, row);
		writer_add(out, "|{%s:%s}", kind == WAS_ALLOWED ? "ok" : "warning", kinds[kind]);
		if (!answer->withdrawn && answer->decision.by != BY_USER)
			writer_add(out, answer->decision.by == BY_APPROVER ? " by the approver"
					: answer->decision.by == BY_UNATTENDED
						? " with nobody to ask"
						: " by the policy");
		writer_add(out, "|{prose:%s}|%jd", answer->scope, (intmax_t)row->event->seq);
	}
	writer_omit(out, UNIT_ROW, data->decisions.dropped);
}

static void section_notes(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;

	writer_table(out, COLUMNS({ "On", COLUMN_TEXT }, { "Note", COLUMN_TEXT },
				  { "By", COLUMN_TEXT }));
	array_foreach(const struct reviewer_note, note, timeline->notes, timeline->note_count) {
		if (note->path)
			writer_row(out, "{code:%s}", note->path);
		else
			writer_row(out, "event %jd", (intmax_t)note->event);
		writer_add(out, "|{prose:%s}|{prose:%s}", note->text, note->author);
	}
}

static void section_exports(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "Export", COLUMN_TEXT }, { "Approved by", COLUMN_TEXT },
				  { "Event", COLUMN_NUMBER }));
	array_foreach(const struct event_row, row, data->receipts.items, data->receipts.count) {
		const struct export_event *export = &row->event->export;
		size_t files = export->paths.count, hunks = export->hunks.count;
		bool is_commit = *export->commit && !*export->branch;

		writer_row(out, "%s ",
			   row->event->type == EVENT_UNDO ? "took back"
			   : is_commit			  ? "made"
							  : "applied");
		if (is_commit)
			writer_add(out, "the commit {code:%s}, with ", export->commit);
		if (*export->branch)
			writer_add(out, "the branch {code:%s}", export->branch);
		else if (hunks)
			writer_add(out, "%zu hunk%s in %zu file%s", hunks, plural(hunks), files,
				   plural(files));
		else
			writer_add(out, "%zu file%s", files, plural(files));
		writer_add(out, "%s|{prose:%s}|%jd", export->beside ? " beside the workspace" : "",
			   export->approver, (intmax_t)row->event->seq);
	}
	writer_omit(out, UNIT_ROW, data->receipts.dropped);
}

static void section_tries(struct report_writer *out, const struct report_data *data)
{
	const struct digest base = tried_base(&data->review->overlay);

	writer_table(out, COLUMNS({ "Try", COLUMN_TEXT }, { "Event", COLUMN_NUMBER }));
	array_foreach(const struct event_row, row, data->tries.items, data->tries.count) {
		const struct try_event *try = &row->event->try;
		scoped_buffer text = { 0 };

		tried_describe(&text, try, tried_why_stale(try, data->review, &base));
		writer_row(out, "{prose:%s}", buffer_text(&text));
		for (size_t i = 0; i < try->incidents.count; i++)
			writer_add(out, "\n{prose:%s}", try->incidents.items[i]);
		writer_add(out, "|%jd", (intmax_t)row->event->seq);
	}
	writer_omit(out, UNIT_ROW, data->tries.dropped);
}

static void write_events(struct report_writer *out, const char *heading,
			 const struct event_rows *rows)
{
	writer_table(out, COLUMNS({ heading, COLUMN_TEXT }, { "Event", COLUMN_NUMBER }));
	array_foreach(const struct event_row, row, rows->items, rows->count) {
		scoped_buffer text = { 0 };

		event_describe(&text, row->event);
		writer_row(out, "{prose:%s}|%jd", buffer_text(&text), (intmax_t)row->event->seq);
	}
	writer_omit(out, UNIT_ROW, rows->dropped);
}

static void section_mcp_problems(struct report_writer *out, const struct report_data *data)
{
	write_events(out, "Problem", &data->mcp_problems);
}

static void section_reverts(struct report_writer *out, const struct report_data *data)
{
	write_events(out, "Revert", &data->reverts);
}

static void section_syncs(struct report_writer *out, const struct report_data *data)
{
	if (data->routine_syncs)
		writer_paragraph(out, "%zu sync%s only brought in files that the user saved.",
				 data->routine_syncs, plural(data->routine_syncs));
	write_events(out, "Sync", &data->syncs);
}

static void write_change(struct report_writer *out, const struct change *change, bool is_applied)
{
	scoped_buffer path = { 0 };
	size_t rejected = 0;

	format_change_path(&path, change);
	writer_row(out, "{code:%s}\n{warning:%s}", buffer_text(&path), is_applied ? "applied" : "");
	for (unsigned int bit = 0; flag_texts[bit].name; bit++) {
		bool is_held = FLAGS_HELD & 1U << bit;

		if (change->flags & 1U << bit)
			writer_add(out, "\n{%s:%s%s} %s", is_held ? "alarm" : "warning",
				   is_held ? "held: " : "", flag_texts[bit].name,
				   1U << bit == FLAG_SECRET && change->secret
					   ? change->secret
					   : flag_texts[bit].meaning);
	}
	for (size_t i = 0; i < change->hunk_count; i++)
		rejected += hunk_is_rejected(&change->hunks[i]);
	if (rejected)
		writer_add(out, "\n{warning:rejected} in %zu of %zu hunk%s", rejected,
			   change->hunk_count, plural(change->hunk_count));
	writer_add(out, "|%s|+%zu -%zu", change_status_names[change_status(change)], change->added,
		   change->removed);
}

static void section_changes(struct report_writer *out, const struct report_data *data)
{
	for (size_t i = 0; i < data->review->warnings.count; i++)
		writer_paragraph(out, "{warning:warning} {prose:%s}",
				 data->review->warnings.items[i]);
	if (data->unapplied)
		writer_paragraph(out, "Digest, for {code:apply --expect}: {code:%s}",
				 data->digest.hex);
	writer_table(out, COLUMNS({ "File", COLUMN_TEXT }, { "Status", COLUMN_SHORT },
				  { "Lines", COLUMN_NUMBER }));
	for (size_t i = 0; i < data->change_count; i++)
		write_change(out, data->changes[i], i >= data->unapplied);
}

static void section_work(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "Work", COLUMN_TEXT }, { "To export it", COLUMN_TEXT }));
	array_foreach(const struct work_item, item, data->work.items, data->work.count) {
		scoped_free char *line = format_work(item);
		scoped_buffer command = { 0 };

		work_add_command(&command, item);
		writer_row(out, "{prose:%s}|{code:%s}%s", line, buffer_text(&command),
			   command.length ? "" : "not possible");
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
		       struct change *change, bool is_applied, struct error *err)
{
	const struct patch_sink sink = { on_line, out, .skip_binary = true };

	if (change_open(change, &data->review->overlay, err) < 0)
		return -1;
	/* A hunk can show the middle of a key, which the redactor would not recognise. */
	if (has_key(data, &change->old) || has_key(data, &change->new)) {
		writer_paragraph(out, "{warning:withheld} because the file has a private key; see "
				      "{code:fumehood diff}.");
		return 0;
	}
	if (!is_applied)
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
		bool is_applied = done >= data->unapplied;
		struct error err;

		writer_start(out, ELEMENT_HEADING, "{code:%s}", change->path);
		if (is_applied)
			writer_add(out, " {warning:applied}");
		if (change->flags & FLAGS_HELD)
			writer_add(out, " {alarm:held}");
		if (write_patch(out, data, change, is_applied, &err) < 0)
			writer_paragraph(out, "It cannot be shown: {prose:%s}", err.message);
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

static void write_execution(struct report_writer *out, const struct execution *exec)
{
	int64_t started = MAX(exec->started, 0);
	char time[32];

	writer_row(out, "%.8s|{code:%s}", clock_format(time, started) + 11, exec->line);
	/* Do not mention the only child of a shell, because the line already names it. */
	if (exec->descendants > (exec->role == ROLE_SHELL))
		writer_add(out, "\nstarted %u program%s", exec->descendants,
			   plural(exec->descendants));
	if (exec->state == EXECUTION_DENIED)
		writer_add(out, "|{alarm:denied}");
	else if (exec->state == EXECUTION_EXITED)
		writer_add(out, "|{%s:exit %d}", exec->status ? "warning" : "plain", exec->status);
	else
		writer_add(out, "|%s", exec->state == EXECUTION_ACTIVE ? "no end" : "ended");
	writer_add(out, "|%s|%jd", exec->ended > 0 ? chart_offset(time, exec->ended - started) : "",
		   (intmax_t)exec->seq);
}

static void section_commands(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "UTC", COLUMN_SHORT }, { "Command", COLUMN_TEXT },
				  { "Result", COLUMN_SHORT }, { "Took", COLUMN_NUMBER },
				  { "Event", COLUMN_NUMBER }));
	for (size_t i = 0; i < data->timeline.execution_count; i++)
		if (!data->timeline.executions[i]->above)
			write_execution(out, data->timeline.executions[i]);
}

static void write_host(struct report_writer *out, const struct contacted_host *host)
{
	unsigned int denials = host->denied + host->requests_denied;
	char sent[8], received[8];

	writer_row(out, "{code:%s}\n{prose:%s}|%u|{%s:%u}|%u", host->name, host->reason ?: "",
		   host->allowed, denials ? "warning" : "plain", denials, host->requests);
	if (host->requests_denied)
		writer_add(out, ", {warning:%u denied}", host->requests_denied);
	writer_add(out, "|%s|%s", text_size(sent, host->sent), text_size(received, host->received));
}

static void section_hosts(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;

	writer_table(out, COLUMNS({ "Host", COLUMN_TEXT }, { "Allowed", COLUMN_NUMBER },
				  { "Denied", COLUMN_NUMBER }, { "Requests", COLUMN_NUMBER },
				  { "Bytes out", COLUMN_NUMBER }, { "Bytes in", COLUMN_NUMBER }));
	/* Reached hosts come first, so that a flood of denials cannot push them out. */
	for (int reached = 1; reached >= 0; reached--)
		for (size_t i = 0; i < timeline->host_count; i++)
			if (timeline->hosts[i]->kind == CONTACT_HOST &&
			    (timeline->hosts[i]->allowed > 0) == reached)
				write_host(out, timeline->hosts[i]);
}

/* Writes the grants of one kind that were used, or those that were not. */
static void write_grants(struct report_writer *out, const struct capabilities *all,
			 enum capability_kind kind, bool used)
{
	for (size_t i = 0; i < all->count; i++) {
		const struct capability *grant = all->items[i];
		scoped_buffer use = { 0 };

		if (grant->kind != kind || (grant->uses > 0) != used)
			continue;
		capability_add_use(&use, grant);
		if (kind == CAPABILITY_CREDENTIALS)
			writer_row(out, "{code:%s}", grant->granted);
		else
			writer_row(out, "%s|{code:%s}", capability_names[kind], grant->granted);
		writer_add(out, "|{prose:%s}", buffer_text(&use));
	}
}

static void section_credentials(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "Credential", COLUMN_TEXT }, { "Used", COLUMN_TEXT }));
	write_grants(out, &data->capabilities, CAPABILITY_CREDENTIALS, true);
	write_grants(out, &data->capabilities, CAPABILITY_CREDENTIALS, false);
}

static void section_grants(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "Kind", COLUMN_SHORT }, { "Granted", COLUMN_TEXT },
				  { "Used", COLUMN_TEXT }));
	for (int used = 1; used >= 0; used--)
		for (enum capability_kind kind = 0; kind < CAPABILITY_CREDENTIALS; kind++)
			write_grants(out, &data->capabilities, kind, used);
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
	{ { "Changed tools", "log", false }, section_changed_tools },
	{ { "Notes", "log", false }, section_notes },
	{ { "Tries", "log", false }, section_tries },
	{ { "Exports", "receipts", false }, section_exports },
	{ { "Reverts", "log", false }, section_reverts },
	{ { "Changed files", "changes", false }, section_changes },
	{ { "Other work", "changes --work", false }, section_work },
	{ { "Syncs", "log", true }, section_syncs },
	{ { "Timeline", "log", true }, section_timeline },
	{ { "Commands", "log", true }, section_commands },
	{ { "Hosts", "log", true }, section_hosts },
	{ { "Tool calls", "log", true }, section_tool_calls },
	{ { "MCP problems", "log", true }, section_mcp_problems },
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
