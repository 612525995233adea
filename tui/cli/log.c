#include <poll.h>
#include <sys/inotify.h>

#include "core/event/describe.h"
#include "core/event/journal.h"
#include "core/util/clock.h"
#include "core/util/path.h"
#include "tui/cli/command.h"

#define RECHECK_MS 250

static int print_new(struct journal_reader *reader, bool as_json, struct error *err)
{
	for (;;) {
		scoped_event *event = NULL;
		scoped_buffer text = { 0 };
		const char *line;
		char time[16];
		int more = journal_read(reader, &event, &line, err);

		if (more <= 0)
			return more;
		if (as_json && isatty(STDOUT_FILENO)) {
			print_json(event->json);
		} else if (as_json) {
			puts(line);
		} else {
			event_describe(&text, event);
			print_line("%5jd %s %-10s %s", (intmax_t)event->seq,
				   clock_of_day(time, event->time), journal_event_name(event),
				   buffer_text(&text));
		}
	}
}

static int show_log(struct invocation *call, struct error *err)
{
	scoped_journal_reader reader = JOURNAL_READER_INIT;
	scoped_session *session = NULL;
	scoped_fd int changes =
		cli_flag(call, "follow") ? inotify_init1(IN_CLOEXEC | IN_NONBLOCK) : -1;

	if (cli_session(call, false, &session, err) < 0 ||
	    journal_reader_open(&reader, session->dir, err) < 0)
		return -1;
	if (changes >= 0)
		inotify_add_watch(changes, FD_PATH(reader.lines.fd), IN_MODIFY);
	for (;;) {
		bool more_to_come = cli_flag(call, "follow") && session_is_running(session);
		char ignored[4096];

		if (print_new(&reader, cli_flag(call, "json"), err) < 0)
			return -1;
		if (!more_to_come || fflush(stdout) != 0)
			return 0;
		if (poll(&(struct pollfd){ changes, POLLIN, 0 }, 1, RECHECK_MS) > 0 &&
		    read(changes, ignored, sizeof(ignored)) < 0)
			return error_errno(err, "wait for the journal");
	}
}

const struct subcommand command_log = {
	.name = "log",
	.usage = "[--json] [--follow]",
	.summary = "Print a session's journal",
	.options = OPTIONS(OPTION_JSON,
			   { "follow", 'f', NULL, "keep printing until the session ends" }),
	.flags = READS_PACK,
	.run = show_log,
};
