#include "tui/report/report.h"

#include "tui/report/sections.h"

/* The most important sections come first. The last one gets all the remaining space. */
static const struct {
	struct section_head head;
	section_fn *write;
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
	writer_finish(writer, "fumehood session", subject, out);
	writer_free(writer);
}
