/* The sections about what users did, which are notes, exports and syncs. */
#include "core/event/describe.h"
#include "tui/report/sections.h"

void section_notes(struct report_writer *out, const struct report_data *data)
{
	const struct timeline *timeline = &data->timeline;

	writer_table(out, COLUMNS({ "On", COLUMN_TEXT }, { "Note", COLUMN_TEXT },
				  { "By", COLUMN_TEXT }));
	for (const struct reviewer_note *note = timeline->notes;
	     note < timeline->notes + timeline->note_count; note++) {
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

void section_exports(struct report_writer *out, const struct report_data *data)
{
	writer_table(out, COLUMNS({ "Export", COLUMN_TEXT }, { "Approved by", COLUMN_TEXT },
				  { "Event", COLUMN_NUMBER }));
	for (size_t i = 0; i < data->receipts.count; i++)
		if (writer_row(out))
			write_receipt(out, data->receipts.items[i]);
}

void section_syncs(struct report_writer *out, const struct report_data *data)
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
