/* What the jail did: when, with which commands, and with which hosts. */
#include "core/util/clock.h"
#include "tui/report/sections.h"

void section_timeline(struct writer *writer, const struct facts *facts)
{
	struct chart chart;

	chart_count(&chart, &facts->timeline);
	if (chart.from)
		writer_chart(writer, &chart);
}

static void write_run(struct writer *writer, const struct run *run)
{
	char time[32];

	writer_cell(writer, SPAN_OURS, "%.8s", clock_format(time, MAX(run->started, 0)) + 11);
	writer_cell(writer, SPAN_CODE, "%s", run->line);
	/* A shell with one program below it is that program, to a reader. */
	if (run->descendants > (run->role == ROLE_SHELL)) {
		writer_break(writer);
		writer_add(writer, SPAN_OURS, "started %u program%s", run->descendants,
			   plural(run->descendants));
	}
	if (run->state == RUN_DENIED)
		writer_cell(writer, SPAN_ALARM, "denied");
	else if (run->state == RUN_EXITED)
		writer_cell(writer, run->status ? SPAN_WARNING : SPAN_OURS, "exit %d", run->status);
	else
		writer_cell(writer, SPAN_OURS, "%s", run->state == RUN_ACTIVE ? "no end" : "ended");
	writer_cell(writer, SPAN_OURS, "%s",
		    run->ended > 0 ? chart_offset(time, run->ended - MAX(run->started, 0)) : "");
	writer_cell(writer, SPAN_OURS, "%jd", (intmax_t)run->seq);
}

void section_commands(struct writer *writer, const struct facts *facts)
{
	static const struct column columns[] = {
		{ "UTC", COLUMN_SHORT },   { "Command", COLUMN_TEXT }, { "Result", COLUMN_SHORT },
		{ "Took", COLUMN_NUMBER }, { "Event", COLUMN_NUMBER }, { 0 },
	};

	writer_table(writer, columns);
	for (size_t i = 0; i < facts->timeline.run_count; i++)
		if (!facts->timeline.runs[i]->above && writer_row(writer))
			write_run(writer, facts->timeline.runs[i]);
}

static void write_host(struct writer *writer, const struct contacted_host *host)
{
	unsigned int denials = host->denied + host->requests_denied;
	char size[8];

	writer_cell(writer, SPAN_CODE, "%s", host->name);
	if (host->reason) {
		writer_break(writer);
		writer_add(writer, SPAN_PROSE, "%s", host->reason);
	}
	writer_cell(writer, SPAN_OURS, "%u", host->allowed);
	writer_cell(writer, denials ? SPAN_WARNING : SPAN_OURS, "%u", denials);
	writer_cell(writer, SPAN_OURS, "%u", host->requests);
	if (host->requests_denied) {
		writer_add(writer, SPAN_OURS, ", ");
		writer_add(writer, SPAN_WARNING, "%u denied", host->requests_denied);
	}
	writer_cell(writer, SPAN_OURS, "%s", text_size(size, host->sent));
	writer_cell(writer, SPAN_OURS, "%s", text_size(size, host->received));
}

void section_hosts(struct writer *writer, const struct facts *facts)
{
	static const struct column columns[] = {
		{ "Host", COLUMN_TEXT },
		{ "Allowed", COLUMN_NUMBER },
		{ "Denied", COLUMN_NUMBER },
		{ "Requests", COLUMN_NUMBER },
		{ "Bytes out", COLUMN_NUMBER },
		{ "Bytes in", COLUMN_NUMBER },
		{ 0 },
	};
	const struct timeline *timeline = &facts->timeline;

	writer_table(writer, columns);
	/* Those that were reached come first, so that a flood of refusals cannot push them out. */
	for (int reached = 1; reached >= 0; reached--)
		for (size_t i = 0; i < timeline->host_count; i++)
			if ((timeline->hosts[i]->allowed > 0) == reached && writer_row(writer))
				write_host(writer, timeline->hosts[i]);
}
