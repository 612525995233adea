#include "core/session/client.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "core/event/journal.h"
#include "core/policy/remembered.h"
#include "core/review/feedback.h"
#include "core/review/receipt.h"
#include "core/store/parts.h"
#include "core/util/channel.h"
#include "core/util/clock.h"
#include "core/util/progress.h"
#include "core/workspace/secret_sources.h"

#define TIMEOUT_MS 30000
#define RETRY_US 5000

static const int interrupts[] = { SIGINT, SIGTERM, SIGHUP };
static struct sigaction earlier_actions[ARRAY_SIZE(interrupts)];
static volatile sig_atomic_t interrupted_socket = -1;

static void on_interrupt(int number UNUSED)
{
	shutdown(interrupted_socket, SHUT_WR);
}

/*
 * While progress is shown, a signal shuts the socket down and does not kill the client. The
 * supervisor then removes the unfinished snapshot and replies with an error.
 */
static void show_progress(const struct wire *wire, const struct ipc_progress *progress)
{
	for (size_t i = 0; interrupted_socket < 0 && i < ARRAY_SIZE(interrupts); i++)
		if (sigaction(interrupts[i], NULL, &earlier_actions[i]) == 0 &&
		    earlier_actions[i].sa_handler != SIG_IGN)
			sigaction(interrupts[i], &(struct sigaction){ .sa_handler = on_interrupt },
				  NULL);
	interrupted_socket = wire->fd;
	progress_report(progress->what, (uint64_t)progress->done, (uint64_t)progress->total);
}

static int await_frame(struct wire *wire, struct frame *frame, int timeout_ms, struct error *err)
{
	int more;

	while ((more = wire_next(wire, frame)) == 0) {
		struct pollfd state = { wire->fd,
					(short)(POLLIN | (wire->out.length ? POLLOUT : 0)), 0 };

		if (TEMP_FAILURE_RETRY(poll(&state, 1, timeout_ms)) == 0)
			return error_set(err, "the session's supervisor does not answer; check "
					      "whether its process is suspended");
		if (wire_flush(wire) < 0 || wire_fill(wire) < 0)
			break;
	}
	if (more > 0 && frame->type == FRAME_MESSAGE)
		return 0;
	error_describe(err, ESRCH, "the session's supervisor has exited");
	return -1;
}

static int read_reply(const struct frame *frame, struct ipc_reply *out, struct error *err)
{
	scoped_ipc_reply reply = ipc_read_reply(frame);

	if (reply.error)
		return error_set(err, "%s", reply.error);
	if (out)
		schema_copy(ipc_reply_schema(), out, &reply);
	return 0;
}

int client_attach(struct wire *wire, const struct session *session,
		  const struct ipc_request *request, struct error *err)
{
	if (wire_connect(wire, session_whole(session)->dir) == 0) {
		ipc_add_request(wire, request);
		return 0;
	}
	if (errno != ENOENT && errno != ECONNREFUSED)
		return error_errno(err, "connect to session %s", session->id);
	error_describe(err, ESRCH, "session %s is not running; 'fumehood resume' starts it again",
		       session->id);
	return -1;
}

int client_await_attached(struct wire *wire, struct ipc_notice *notice, struct error *err)
{
	struct frame frame;
	int result = -1;

	while (result < 0 && await_frame(wire, &frame, -1, err) == 0 &&
	       read_reply(&frame, NULL, err) == 0) {
		scoped_ipc_notice next = ipc_read_notice(&frame);

		if (next.type == NOTICE_PROGRESS)
			show_progress(wire, &next.progress);
		if (next.type == NOTICE_ATTACHED) {
			*notice = ipc_notice_take(&next);
			result = 0;
		}
	}
	for (size_t i = 0; interrupted_socket >= 0 && i < ARRAY_SIZE(interrupts); i++)
		sigaction(interrupts[i], &earlier_actions[i], NULL);
	interrupted_socket = -1;
	return result;
}

int client_await_reply(struct wire *wire, struct ipc_reply *reply, struct error *err)
{
	struct frame frame;

	return await_frame(wire, &frame, TIMEOUT_MS, err) < 0 ? -1 : read_reply(&frame, reply, err);
}

int client_request_within(const struct session *session, const struct ipc_request *request,
			  int timeout_ms, struct ipc_reply *reply, struct error *err)
{
	scoped_wire wire = WIRE_INIT;
	struct frame frame;

	if (client_attach(&wire, session, request, err) < 0 ||
	    await_frame(&wire, &frame, timeout_ms, err) < 0)
		return -1;
	return read_reply(&frame, reply, err);
}

int client_request(const struct session *session, const struct ipc_request *request,
		   struct ipc_reply *reply, struct error *err)
{
	return client_request_within(session, request, TIMEOUT_MS, reply, err);
}

int client_send(const struct session *session, enum ipc_request_type type, struct ipc_reply *reply,
		struct error *err)
{
	return client_request(session, &(struct ipc_request){ .type = type }, reply, err);
}

/* A supervisor that is starting or ending holds its locks but does not listen, so this retries. */
int client_lock_or_request(const struct session *session, enum session_lock lock,
			   const struct ipc_request *request, struct ipc_reply *reply,
			   struct error *err)
{
	for (int64_t until = clock_steady_ms() + TIMEOUT_MS; clock_steady_ms() < until;
	     usleep(RETRY_US)) {
		if (session_lock(session, lock, false, err) == 0)
			return 1;
		if (client_request(session, request, reply, err) == 0)
			return 0;
		if (err->code != ESRCH)
			return -1;
	}
	return error_set(err,
			 "another command is changing session %s; try again when it has finished",
			 session->id);
}

/* Returns a pidfd of the process that listens at the other end, or -1. */
static int open_listener(const struct wire *wire)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(wire->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return -1;
	return (int)syscall(SYS_pidfd_open, peer.pid, 0);
}

static bool send_signal(int pidfd, int number)
{
	return syscall(SYS_pidfd_send_signal, pidfd, number, NULL, 0) == 0;
}

/* A suspended supervisor is continued, so that it can seal its journal. A hung one is killed. */
static int request_stop(const struct session *session, struct error *err)
{
	scoped_wire wire = WIRE_INIT;
	scoped_fd int supervisor = -1;
	struct frame frame;

	if (client_attach(&wire, session, &(struct ipc_request){ .type = REQUEST_STOP }, err) < 0)
		return -1;
	supervisor = open_listener(&wire);
	wire_flush(&wire);
	send_signal(supervisor, SIGCONT);
	if (await_frame(&wire, &frame, TIMEOUT_MS, err) == 0)
		return read_reply(&frame, NULL, err);
	return err->code != ESRCH && send_signal(supervisor, SIGKILL) ? 0 : -1;
}

int client_stop(const struct session *session, struct error *err)
{
	if (request_stop(session, err) < 0 || session_lock(session, SESSION_RUNNING, true, err) < 0)
		return -1;
	session_unlock(session, SESSION_RUNNING);
	return 0;
}

static int record_directly(const struct session *session, struct journal_event *const *events,
			   size_t count, struct error *err)
{
	struct journal *journal = NULL;
	int result = journal_open(&journal, session_whole(session)->dir, err);
	struct error later;

	for (size_t i = 0; result == 0 && i < count; i++)
		result = journal_append(journal, events[i], err) < 0 ? -1 : 0;
	if (journal_close(journal, result < 0 ? &later : err) < 0)
		result = -1;
	session_unlock(session, SESSION_JOURNAL);
	return result;
}

/* A supervisor locks the journal before it reads any secret, so without one nothing is stale. */
static int reload_secrets(const struct session *session, struct error *err)
{
	if (session_lock(session, SESSION_JOURNAL, false, err) == 0) {
		session_unlock(session, SESSION_JOURNAL);
		return 0;
	}
	return client_send(session, REQUEST_LEARN, NULL, err) == 0 || err->code == ESRCH ? 0 : -1;
}

/* The events are redacted already. */
static int record(const struct session *session, struct journal_event *const *events, size_t count,
		  struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		scoped_json *fields = journal_event_fields(events[i]);
		const struct ipc_request request = {
			REQUEST_RECORD, .record = { journal_event_name(events[i]), fields }
		};
		int result = client_lock_or_request(session, SESSION_JOURNAL, &request, NULL, err);

		if (result)
			return result < 0 ? -1
					  : record_directly(session, events + i, count - i, err);
	}
	return 0;
}

int client_record(const struct session *session, const struct journal_event *given,
		  struct error *err)
{
	scoped_redactor *redactor = NULL;
	scoped_event *event = NULL;

	if (!given)
		return reload_secrets(session, err);
	if (secret_sources_new_redactor(&redactor, session, err) < 0)
		return -1;
	event = redact_event(redactor, given) ?: journal_event_copy(given);
	if ((event->type == EVENT_APPLY || event->type == EVENT_UNDO) &&
	    receipt_file(session, event, err) < 0)
		return -1;
	return record(session, &event, 1, err);
}

int client_record_all(const struct session *session, struct journal_event **events, size_t count,
		      struct error *err)
{
	scoped_redactor *redactor = NULL;

	if (secret_sources_new_redactor(&redactor, session, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		struct journal_event *masked = redact_event(redactor, events[i]);

		if (masked) {
			journal_event_free(events[i]);
			events[i] = masked;
		}
	}
	return record(session, events, count, err);
}

int client_leave_note(const struct session *session, struct note_event about, const char *text,
		      struct error *err)
{
	scoped_free char *person = receipt_person(session);

	if (!*text || strlen(text) > NOTE_BYTES_MAX)
		return error_set(err, "a note must have from 1 to %d bytes", NOTE_BYTES_MAX);
	about.text = text;
	about.author = person;
	about.loaded = NULL;
	return client_record(session, EVENT_OF(EVENT_NOTE, .note = about), err);
}

int client_remove_note(const struct session *session, int64_t seq, struct error *err)
{
	scoped_free char *person = receipt_person(session);

	return client_record(
		session, EVENT_OF(EVENT_NOTE, .note = { .replaces = seq, .author = person }), err);
}

int client_send_feedback(const struct session *session, const struct feedback *feedback,
			 bool pastes, struct error *err)
{
	const struct ipc_request request = { REQUEST_PASTE, .paste.text = feedback->text.data };
	struct journal_event event = { EVENT_FEEDBACK, .feedback = feedback->contents };
	struct error refusal;

	if (pastes && session->pack)
		return error_set(err, "a pack has no assistant to paste into; 'fumehood feedback' "
				      "prints the message");
	if (pastes && client_request(session, &request, NULL, &refusal) < 0)
		return error_set(err,
				 "nothing was pasted: %s. 'fumehood feedback' prints the message",
				 refusal.message);
	event.feedback.pasted = pastes;
	if (client_record(session, &event, err) < 0)
		return error_wrap(err, "record the feedback as sent");
	return 0;
}

int client_revoke(const struct session *session, json_t *rule, struct error *err)
{
	/* A saved rule has the same keys as the event, except that its type is the action. */
	scoped_event *event = journal_event_from_json(event_kinds[EVENT_REVOKE].name, rule);

	if (remembered_revoke(session, rule, err) < 0)
		return -1;
	schema_set_text(&event->revoke.action, field_text(rule, "type"));
	return client_record(session, event, err);
}

int client_adopt_rule(const struct session *session, const struct journal_event *alert,
		      struct error *err)
{
	int type =
		alert->type == EVENT_ALERT ? text_index(action_names, alert->alert.deny_type) : -1;
	scoped_free char *pattern = NULL, *note = NULL;
	scoped_policy unused = { 0 };

	if (type < 0 || !*alert->alert.deny)
		return error_set(
			err,
			"event %jd is not an alert that suggests a rule; see 'fumehood alerts'",
			(intmax_t)alert->seq);
	pattern = xstrdup(alert->alert.deny);
	note = xasprintf("it raised the alert '%s'", alert->alert.kind);
	return remembered_add(&unused, session, SCOPE_ALWAYS, (enum action_type)type, VERDICT_DENY,
			      &(struct strlist){ &pattern, 1 }, note, err);
}

pid_t client_launch(const struct launch *launch, struct wire *wire, struct error *err)
{
	scoped_fd int message = payload_write(launch_schema(), launch);
	int ends[2];
	pid_t supervisor;

	if (message < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "open a connection to the supervisor");
	*wire = (struct wire){ .fd = ends[0] };
	supervisor = program_start("fumehood-supervisor", (int[]){ ends[1], message },
				   LAUNCH_FD_COUNT, environ, err);
	close(ends[1]);
	return supervisor;
}

enum launch_outcome client_launch_outcome(const struct session *session, off_t journal_from)
{
	static const bool is_routine[EVENT_TYPE_COUNT] = { [EVENT_START] = true,
							   [EVENT_LIMITS] = true,
							   [EVENT_NOTICE] = true,
							   [EVENT_EXIT] = true,
							   [EVENT_END] = true };
	struct error ignored;
	scoped_journal_walk walk = journal_walk(session->dir, &ignored);
	size_t allowed = 0, unconfirmed = 0, denied = 0;

	if (walk.result == 0)
		lseek(walk.lines.fd, journal_from, SEEK_SET);
	/* A `check` event follows only an exec that was not seen to succeed. */
	while (journal_step(&walk)) {
		if (walk.event->type == EVENT_EXEC)
			++*(walk.event->decision.verdict == RECORDED_ALLOW ? &allowed : &denied);
		else if (walk.event->type == EVENT_CHECK)
			unconfirmed++;
		else if (!is_routine[walk.event->type])
			return LAUNCH_RAN;
	}
	if (allowed > unconfirmed ||
	    (walk.result < 0 && faccessat(session->dir, JOURNAL_FILE, F_OK, 0) == 0))
		return LAUNCH_RAN;
	return denied ? LAUNCH_DENIED : LAUNCH_NOTHING_RAN;
}
