/* The sections about changed files, their diff, and the jail's other work. */
#include "core/review/flags.h"
#include "tui/output/format.h"
#include "tui/report/sections.h"

static void write_flags(struct report_writer *out, const struct change *change)
{
	for (unsigned int bit = 0; flag_texts[bit].name; bit++) {
		bool is_held = FLAGS_HELD & 1U << bit;

		if (!(change->flags & 1U << bit))
			continue;
		writer_break(out);
		writer_add(out, is_held ? SPAN_ALARM : SPAN_WARNING, "%s%s",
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
	writer_break(out);
	writer_add(out, SPAN_WARNING, "rejected");
	writer_add(out, SPAN_PLAIN, " in %zu of %zu hunk%s", count, change->hunk_count,
		   plural(change->hunk_count));
}

void section_changes(struct report_writer *out, const struct report_data *data)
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
		writer_cell(out, SPAN_PLAIN, "%s", status_names[change_status(change)]);
		writer_cell(out, SPAN_PLAIN, "+%zu -%zu", change->added, change->removed);
	}
}

void section_work(struct report_writer *out, const struct report_data *data)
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
	for (const struct hunk *hunk = change->hunks; hunk < change->hunks + change->hunk_count;
	     hunk++) {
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

void section_diff(struct report_writer *out, const struct report_data *data)
{
	size_t done = 0;

	for (; done < data->change_count && !writer_is_full(out); done++) {
		struct change *change = data->changes[done];
		struct error err;

		writer_heading(out, SPAN_CODE, "%s", change->path);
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
