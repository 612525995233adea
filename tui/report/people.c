/* What people added to a session: notes, the receipts of exports, and syncs. */
#include "core/journal/describe.h"
#include "tui/report/sections.h"

void section_notes(struct writer *writer, const struct facts *facts)
{
	static const struct column columns[] = {
		{ "On", COLUMN_TEXT }, { "Note", COLUMN_TEXT }, { "By", COLUMN_TEXT }, { 0 }
	};
	const struct timeline *timeline = &facts->timeline;

	writer_table(writer, columns);
	for (const struct left_note *note = timeline->notes;
	     note < timeline->notes + timeline->note_count; note++) {
		if (!writer_row(writer))
			continue;
		if (note->path)
			writer_cell(writer, SPAN_CODE, "%s", note->path);
		else
			writer_cell(writer, SPAN_OURS, "event %jd", (intmax_t)note->event);
		writer_cell(writer, SPAN_PROSE, "%s", note->text);
		writer_cell(writer, SPAN_PROSE, "%s", note->author);
	}
}

static void write_receipt(struct writer *writer, const json_t *event)
{
	size_t files = json_array_size(json_object_get(event, "paths"));
	size_t hunks = json_array_size(json_object_get(event, "hunks"));

	writer_cell(writer, SPAN_OURS, "%s ",
		    field_is(event, "type", "undo") ? "took back" : "applied");
	if (*field_text(event, "branch"))
		writer_add(writer, SPAN_OURS, "the branch ");
	if (*field_text(event, "branch"))
		writer_add(writer, SPAN_CODE, "%s", field_text(event, "branch"));
	else if (hunks)
		writer_add(writer, SPAN_OURS, "%zu hunk%s in %zu file%s", hunks, plural(hunks),
			   files, plural(files));
	else
		writer_add(writer, SPAN_OURS, "%zu file%s", files, plural(files));
	if (field_flag(event, "beside"))
		writer_add(writer, SPAN_OURS, " beside the workspace");
	writer_cell(writer, SPAN_PROSE, "%s", field_text(event, "approver"));
	writer_cell(writer, SPAN_OURS, "%jd", (intmax_t)field_number(event, "seq"));
}

void section_exports(struct writer *writer, const struct facts *facts)
{
	static const struct column columns[] = { { "Export", COLUMN_TEXT },
						 { "Approved by", COLUMN_TEXT },
						 { "Event", COLUMN_NUMBER },
						 { 0 } };

	writer_table(writer, columns);
	for (size_t i = 0; i < json_array_size(facts->receipts); i++)
		if (writer_row(writer))
			write_receipt(writer, json_array_get(facts->receipts, i));
}

void section_syncs(struct writer *writer, const struct facts *facts)
{
	static const struct column columns[] = { { "Sync", COLUMN_TEXT },
						 { "Event", COLUMN_NUMBER },
						 { 0 } };

	if (facts->followed_saves)
		writer_paragraph(writer, SPAN_OURS,
				 "%zu sync%s only brought in files that the user saved.",
				 facts->followed_saves, plural(facts->followed_saves));
	writer_table(writer, columns);
	for (size_t i = 0; i < json_array_size(facts->syncs); i++) {
		const json_t *event = json_array_get(facts->syncs, i);
		scoped_buffer text = { 0 };

		if (!writer_row(writer))
			continue;
		event_describe(&text, event);
		writer_cell(writer, SPAN_PROSE, "%s", text.data);
		writer_cell(writer, SPAN_OURS, "%jd", (intmax_t)field_number(event, "seq"));
	}
	writer_omit(writer, UNIT_ROW, facts->syncs_dropped);
}
