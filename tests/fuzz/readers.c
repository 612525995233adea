/* Shared by the journal and pack targets. */
#include "tests/fuzz/readers.h"
#include "tests/fuzz/support.h"
#include "tui/report/report.h"

void read_as_report(const struct session *session)
{
	scoped_report_data facts = { 0 };
	scoped_buffer text = { 0 };

	if (report_data_read(&facts, session, &ignored) < 0)
		return;
	report_write(&text, &markup_markdown, &facts);
	report_write(&text, &markup_html, &facts);
	require_sanitize(&text, "\n\t");
}
