/* What the session was granted, against what it used. */
#include "tui/report/sections.h"

static void write_grant(struct writer *writer, const struct capability *capability)
{
	scoped_buffer use = { 0 };

	capability_add_use(&use, capability);
	writer_cell(writer, SPAN_CODE, "%s", capability->granted);
	writer_cell(writer, SPAN_PROSE, "%s", buffer_text(&use));
}

void section_credentials(struct writer *writer, const struct facts *facts)
{
	static const struct column columns[] = { { "Credential", COLUMN_TEXT },
						 { "Used", COLUMN_TEXT },
						 { 0 } };
	const struct capabilities *all = &facts->capabilities;

	writer_table(writer, columns);
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i]->kind == CAPABILITY_CREDENTIALS && writer_row(writer))
			write_grant(writer, all->items[i]);
}

static void write_grants(struct writer *writer, const struct capabilities *all, bool used)
{
	for (enum capability_kind kind = 0; kind < CAPABILITY_CREDENTIALS; kind++) {
		for (size_t i = 0; i < all->count; i++) {
			if (all->items[i]->kind != kind || (all->items[i]->uses > 0) != used ||
			    !writer_row(writer))
				continue;
			writer_cell(writer, SPAN_OURS, "%s", capability_names[kind]);
			write_grant(writer, all->items[i]);
		}
	}
}

void section_grants(struct writer *writer, const struct facts *facts)
{
	static const struct column columns[] = {
		{ "Kind", COLUMN_SHORT }, { "Granted", COLUMN_TEXT }, { "Used", COLUMN_TEXT }, { 0 }
	};

	writer_table(writer, columns);
	write_grants(writer, &facts->capabilities, true);
	write_grants(writer, &facts->capabilities, false);
}
