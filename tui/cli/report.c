#include "tui/report/report.h"
#include "tui/cli/command.h"

static int report(struct invocation *call, struct error *err)
{
	const char *format = cli_value(call, "format"), *fail_on = cli_value(call, "fail-on");
	int threshold = fail_on ? text_index(severity_names, fail_on) : -1;
	bool as_html = text_equal(format, "html");
	scoped_session *session = NULL;
	scoped_report_data data = { 0 };
	scoped_buffer text = { 0 };

	if (format && !as_html && !text_equal(format, "md"))
		return cli_usage_error(call, err, "--format is md or html, and not '%s'", format);
	if (fail_on && threshold < 0)
		return cli_usage_error(call, err, "--fail-on is low, medium or high, and not '%s'",
				       fail_on);
	if (cli_session(call, false, &session, err) < 0 ||
	    report_data_read(&data, session, err) < 0)
		return -1;
	report_write(&text, as_html ? &markup_html : &markup_markdown, &data);
	output_clear_progress();
	fwrite(text.data, 1, text.length, stdout);
	if ((fail_on || session->pack) && data.verification.problem) {
		scoped_free char *summary = verification_summary(&data.verification);

		return error_set(err, "session %s %s", session->id, summary);
	}
	if (!fail_on || !report_has_alert(&data, (enum severity)threshold))
		return 0;
	say("session %s has an alert of severity %s or higher", session->id, fail_on);
	return EXIT_FAILURE;
}

const struct subcommand command_report = {
	.name = "report",
	.usage = "[--format md|html] [--fail-on SEVERITY]",
	.summary = "Print a report for reviewers, as Markdown or as one HTML page",
	.details =
		"The Markdown fits a pull request's comment. What looks like a secret is masked.",
	.options = OPTIONS({ "format", 0, "FORMAT", "md, the default, or html" },
			   { "fail-on", 0, "SEVERITY",
			     "exit 1 if an alert is at least this severe: low, medium or high" }),
	.flags = READS_PACK | NEEDS_WORKSPACE,
	.run = report,
};
