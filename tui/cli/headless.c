#include "tui/cli/headless.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "core/event/describe.h"
#include "core/event/journal.h"
#include "core/session/granting.h"
#include "tui/output/mcp_text.h"
#include "tui/output/output.h"

#define CONFLICTS_TOLD_MAX 10

struct stream_relay {
	struct wire *wire;
	const struct session *session;
	struct journal_walk journal;
	bool input_wanted, closed[3], is_terminal[3];
	struct buffer unfinished[3];
	int signals, interrupts;
	headless_ask_fn *ask;
	struct strlist sync_messages; /* These were printed for the last sync. */
	struct ipc_notice last;	      /* The exit or end notice, once it has come. */
};

static int write_blocking(int fd, const char *data, size_t length)
{
	while (length) {
		ssize_t written = write(fd, data, length);

		if (written < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
		else if (written < 0 && errno != EINTR)
			return -1;
		data += MAX(written, 0);
		length -= (size_t)MAX(written, 0);
	}
	return 0;
}

static void close_stream(struct stream_relay *relay, int stream)
{
	relay->closed[stream] = true;
	ipc_add_request(relay->wire,
			&(struct ipc_request){ .type = REQUEST_CLOSE, .close.stream = stream });
}

static void put_output(struct stream_relay *relay, const struct frame *frame)
{
	scoped_buffer safe = { 0 };
	int stream = frame->type;
	struct frame out = *frame;

	if (relay->is_terminal[stream]) {
		buffer_add(&relay->unfinished[stream], frame->data, frame->length);
		sanitize_add(&safe, &relay->unfinished[stream]);
		out = (struct frame){ .data = safe.data, .length = safe.length };
	}
	if (!relay->closed[stream] && write_blocking(stream, out.data, out.length) < 0)
		close_stream(relay, stream);
}

static void report_sync(struct stream_relay *relay, const struct journal_event *event)
{
	const struct strlist *conflicts = &event->sync.conflicts;
	scoped_strlist before = relay->sync_messages;
	struct strlist *messages = &relay->sync_messages;

	*messages = (struct strlist){ 0 };
	if (event->sync.behind)
		strlist_adopt(messages,
			      xasprintf("the session is behind, since %s; see 'fumehood sync'",
					event->sync.behind));
	for (size_t i = 0; i < MIN(conflicts->count, CONFLICTS_TOLD_MAX); i++)
		strlist_adopt(messages, xasprintf("conflict: %s", conflicts->items[i]));
	for (size_t i = 0; i < messages->count; i++)
		if (!strlist_has(&before, messages->items[i]))
			say("%s", messages->items[i]);
	if (before.count && !messages->count)
		say("the session has caught up with the workspace");
}

static void report_offer(const struct session *session, const struct journal_event *event)
{
	int kind = text_index(grant_kind_names, event->grant.kind);
	const struct session_grant grant = { (enum grant_kind)MAX(kind, 0), event->grant.what,
					     true };
	scoped_free char *command = grant_command(session, &grant);
	scoped_buffer text = { 0 };

	event_describe(&text, event);
	say("%s; to grant it: %s", text.data, command);
}

static void report_prompt(const struct stream_relay *relay, const struct journal_event *event)
{
	const char *id = relay->session->id;
	scoped_buffer text = { 0 };

	if (relay->ask) {
		relay->ask(relay->session, event, relay->signals);
		return;
	}
	event_describe(&text, event);
	say("waiting to %s; to answer: fumehood answer -s %s %jd allow|deny", buffer_text(&text),
	    id, (intmax_t)event->seq);
	mcp_text_print(&event->action, say);
	if (event->decision.after_alert)
		say("that needs approval only because of an alert; to relax: fumehood alerts "
		    "--relax -s %s",
		    id);
}

static void report_escalation(const struct stream_relay *relay, const struct journal_event *event)
{
	struct error ignored;
	scoped_event *prompt =
		event->escalate.unattended
			? NULL
			: journal_find(relay->session->dir, event->escalate.prompt, &ignored);
	scoped_buffer text = { 0 };

	event_describe(&text, event);
	say("%s", text.data);
	if (prompt && prompt->type == EVENT_PROMPT)
		report_prompt(relay, prompt);
}

static void report_event(struct stream_relay *relay, const struct journal_event *event)
{
	const char *id = relay->session->id;
	scoped_buffer text = { 0 };

	if (event->type == EVENT_SYNC) {
		report_sync(relay, event);
	} else if (event->type == EVENT_OFFER) {
		report_offer(relay->session, event);
	} else if (event->type == EVENT_ALERT) {
		event_describe_response(&text, event);
		say("alert: %s%s", event->alert.message, buffer_text(&text));
		if (event->alert.response == RESPONSE_PAUSE)
			say("to continue: fumehood unpause -s %s; to stop: fumehood stop -s %s", id,
			    id);
	} else if (event->type == EVENT_PROMPT && !event->prompt.approver) {
		report_prompt(relay, event);
	} else if (event->type == EVENT_ESCALATE) {
		report_escalation(relay, event);
	} else if (event->type == EVENT_NOTICE ||
		   (event->type == EVENT_LIMITS && event->limits.chosen)) {
		event_describe(&text, event);
		if (!strlist_has(&relay->sync_messages, buffer_text(&text)))
			say("%s%s", event->type == EVENT_LIMITS ? "limits: " : "",
			    buffer_text(&text));
	}
}

static void report_events(struct stream_relay *relay)
{
	const char *line;
	size_t length;

	while (relay->journal.lines.fd >= 0 &&
	       lines_next(&relay->journal.lines, &line, &length) > 0) {
		scoped_event *event = journal_event_parse(line, length);

		if (event)
			report_event(relay, event);
	}
}

static void on_frame(struct stream_relay *relay, const struct frame *frame)
{
	scoped_ipc_notice notice = ipc_read_notice(frame);

	if (frame->type == FRAME_OUTPUT || frame->type == FRAME_ERRORS)
		put_output(relay, frame);
	else if (notice.type == NOTICE_DRAINED)
		relay->input_wanted = true;
	else if (notice.type == NOTICE_END || notice.type == NOTICE_EXIT)
		relay->last = ipc_notice_take(&notice);
	if (frame->type == FRAME_MESSAGE)
		report_events(relay);
}

static void forward_input(struct stream_relay *relay)
{
	char chunk[64 << 10];
	ssize_t got = read(STDIN_FILENO, chunk, sizeof(chunk));

	if (got > 0) {
		wire_add(relay->wire, FRAME_INPUT, chunk, (size_t)got);
		relay->input_wanted = false;
	} else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
		close_stream(relay, FRAME_INPUT);
	}
}

/* The first two signals are forwarded. The third becomes SIGKILL. */
static void forward_signal(struct stream_relay *relay, int signals)
{
	struct ipc_request request = { .type = REQUEST_SIGNAL };
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info))
		return;
	request.signal.number = ++relay->interrupts < 3 ? (int)info.ssi_signo : SIGKILL;
	ipc_add_request(relay->wire, &request);
}

static int watch_signals(void)
{
	static const int forwarded[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct sigaction current;
	sigset_t set;

	signal(SIGPIPE, SIG_IGN);
	/* In a background job, reading the terminal then fails instead of stopping us. */
	signal(SIGTTIN, SIG_IGN);
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		if (sigaction(forwarded[i], NULL, &current) == 0 && current.sa_handler != SIG_IGN)
			sigaddset(&set, forwarded[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

static int step(struct stream_relay *relay, int signals)
{
	struct wire *wire = relay->wire;
	struct pollfd ready[] = {
		{ wire->fd, (short)(POLLIN | (wire->out.length ? POLLOUT : 0)), 0 },
		{ relay->input_wanted && !relay->closed[FRAME_INPUT] ? STDIN_FILENO : -1, POLLIN,
		  0 },
		{ signals, POLLIN, 0 },
	};
	struct frame frame;
	int more = wire_next(wire, &frame);

	if (more > 0)
		on_frame(relay, &frame);
	if (more != 0)
		return more;
	if (TEMP_FAILURE_RETRY(poll(ready, ARRAY_SIZE(ready), -1)) < 0)
		return -1;
	if (ready[1].revents)
		forward_input(relay);
	if (ready[2].revents)
		forward_signal(relay, signals);
	if (wire_flush(wire) < 0)
		buffer_free(&wire->out);
	return wire_fill(wire);
}

int headless_relay(struct wire *wire, const struct session *session, off_t journal_from,
		   headless_ask_fn *ask, struct ipc_notice *last, struct error *err)
{
	struct stream_relay relay = {
		.wire = wire,
		.session = session,
		.ask = ask,
		.journal.lines.fd = -1,
		.input_wanted = true,
		.is_terminal = { false, isatty(STDOUT_FILENO), isatty(STDERR_FILENO) },
	};
	scoped_fd int signals = watch_signals();

	relay.signals = signals;
	if (journal_from >= 0)
		relay.journal = journal_walk(session->dir, err);
	if (relay.journal.lines.fd >= 0)
		lseek(relay.journal.lines.fd, journal_from, SEEK_SET);
	while (relay.last.type == NOTICE_NONE && step(&relay, signals) >= 0)
		continue;
	journal_walk_close(&relay.journal);
	strlist_free(&relay.sync_messages);
	for (int stream = 1; stream < 3; stream++) {
		if (relay.is_terminal[stream])
			write_blocking(stream, "\033[m", output_has_colour() ? 3 : 0);
		buffer_free(&relay.unfinished[stream]);
	}
	*last = relay.last;
	if (last->type == NOTICE_NONE)
		return error_set(
			err,
			"the supervisor died, and the jail with it; its files remain in session %s",
			session->id);
	return 0;
}
