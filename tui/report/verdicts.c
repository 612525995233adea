/* The sections about alerts, denials and the user's answers. */
#include "core/event/describe.h"
#include "tui/report/sections.h"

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
		writer_break(out);
		writer_add(out, SPAN_PROSE, "%s", alert->event->alert.why);
	}
	writer_cell(out, SPAN_PLAIN, "%ju", (uintmax_t)alert->count);
	writer_cell(out, SPAN_PLAIN, "%jd", (intmax_t)alert->seq);
}

void section_alerts(struct report_writer *out, const struct report_data *data)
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
		writer_break(out);
	if (*row->rule) {
		writer_add(out, SPAN_PLAIN, "rule ");
		writer_add(out, SPAN_CODE, "%s", row->rule);
		writer_add(out, SPAN_PLAIN, "%s", *row->why ? ": " : "");
	}
	if (*row->why && row->by == BY_USER)
		writer_add(out, SPAN_PLAIN, "note: ");
	writer_add(out, SPAN_PROSE, "%s", row->why);
}

void section_denials(struct report_writer *out, const struct report_data *data)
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

void section_decisions(struct report_writer *out, const struct report_data *data)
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
