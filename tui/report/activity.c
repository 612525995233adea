/* The sections about what the jail did, and which of its grants it used. */
#include "core/util/clock.h"
#include "tui/report/sections.h"

void section_timeline(struct report_writer *out, const struct report_data *data)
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
		writer_break(out);
		writer_add(out, SPAN_PLAIN, "started %u program%s", run->descendants,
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

void section_commands(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "UTC", COLUMN_SHORT }, { "Command", COLUMN_TEXT },
				  { "Result", COLUMN_SHORT }, { "Took", COLUMN_NUMBER },
				  { "Event", COLUMN_NUMBER }));
	for (size_t i = 0; i < data->timeline.run_count; i++)
		if (!data->timeline.runs[i]->above && writer_row(out))
			write_run(out, data->timeline.runs[i]);
}

static void write_host(struct report_writer *out, const struct contacted_host *host)
{
	unsigned int denials = host->denied + host->requests_denied;
	char size[8];

	writer_cell(out, SPAN_CODE, "%s", host->name);
	if (host->reason) {
		writer_break(out);
		writer_add(out, SPAN_PROSE, "%s", host->reason);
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

void section_hosts(struct report_writer *out, const struct report_data *data)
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

void section_credentials(struct report_writer *out, const struct report_data *data)
{
	const struct capabilities *all = &data->capabilities;

	writer_table(out, COLUMNS({ "Credential", COLUMN_TEXT }, { "Used", COLUMN_TEXT }));
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i]->kind == CAPABILITY_CREDENTIALS && writer_row(out))
			write_grant(out, all->items[i]);
}

static void write_grants(struct report_writer *out, const struct capabilities *all, bool used)
{
	for (enum capability_kind kind = 0; kind < CAPABILITY_CREDENTIALS; kind++) {
		for (size_t i = 0; i < all->count; i++) {
			if (all->items[i]->kind != kind || (all->items[i]->uses > 0) != used ||
			    !writer_row(out))
				continue;
			writer_cell(out, SPAN_PLAIN, "%s", capability_names[kind]);
			write_grant(out, all->items[i]);
		}
	}
}

void section_grants(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "Kind", COLUMN_SHORT }, { "Granted", COLUMN_TEXT },
				  { "Used", COLUMN_TEXT }));
	write_grants(out, &data->capabilities, true);
	write_grants(out, &data->capabilities, false);
}
