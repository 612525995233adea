#include "core/supervisor/console.h"

#include <signal.h>

#include "core/event/recording.h"
#include "core/secrets/redact_cast.h"
#include "core/setup/persistent_files.h"
#include "core/supervisor/alerts.h"
#include "core/supervisor/network.h"
#include "core/util/file.h"
#include "core/util/loop.h"

#define INPUT_BACKLOG_MAX (16 << 20)
#define RECORDING_BYTES_MAX (1LL << 30)
#define STALL_MS 500
#define MASK_AFTER_MS 20
#define DRAIN_READS_MAX 64 /* A background process may go on writing for ever. */

struct console {
	struct console *next;
	struct supervisor *supervisor;
	int command, fds[3];
	struct event *events[3], *stall_timer, *mask_timer;
	bool terminal, held_back, input_ended;
	struct winsize size;
	struct peer
		*leader; /* It sets the size and answers queries. With pipes, their one owner. */
	struct buffer input;
	struct recording *recording;
	struct cast_redactor *redactor; /* It holds the output that is not recorded yet. */
	off_t recorded_from, recorded_bytes;
	size_t unrecorded;
};

#define foreach_peer(each, owner)                                                                  \
	for (struct peer * (each) = control_peers((owner)->supervisor->control); (each);           \
	     (each) = (each)->next)                                                                \
		if ((each)->console == (owner))

static void close_stream(struct console *console, int stream)
{
	loop_drop(&console->events[stream]);
	close_fd(&console->fds[stream]);
}

static void end_recording(struct console *console)
{
	struct error ignored;

	cast_redactor_flush(console->redactor, true, &ignored);
	cast_redactor_free(console->redactor);
	loop_drop(&console->mask_timer);
	recording_close(console->recording, &console->supervisor->seals);
	console->recording = NULL;
}

static void stop_recording(struct console *console, const char *why)
{
	scoped_free char *message = xasprintf("the terminal is no longer recorded: %s", why);

	end_recording(console);
	alerts_raise(console->supervisor->alerts,
		     &ALERT_OF_FAILURE("recording", SEVERITY_MEDIUM, message));
}

static off_t position(const struct console *console)
{
	return console->recording ? recording_size(console->recording) : 0;
}

static int write_event(void *context, const struct cast_event *event, struct error *err)
{
	struct console *console = context;
	size_t output = event->code == 'o' ? event->length : 0;

	if (recording_add(console->recording, event, !console->terminal, err) < 0)
		return -1;
	console->unrecorded -= output;
	foreach_peer(peer, console) {
		if (peer->unrecorded)
			peer->missed_from = position(console);
		peer->unrecorded -= MIN(peer->unrecorded, output);
	}
	return 0;
}

static void on_mask_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct console *console = context;
	struct error err;

	if (cast_redactor_flush(console->redactor, false, &err) < 0)
		stop_recording(console, err.message);
}

static void record(struct console *console, struct cast_event event)
{
	struct error err;

	if (!console->recording)
		return;
	event.ms = recording_clock_ms(console->recording);
	console->recorded_bytes += (off_t)event.length;
	console->unrecorded += event.code == 'o' ? event.length : 0;
	loop_soon(console->mask_timer, MASK_AFTER_MS);
	if (console->recorded_bytes > RECORDING_BYTES_MAX)
		stop_recording(console, "this run has printed more than 1 GiB");
	else if (cast_redactor_add(console->redactor, &event, &err) < 0)
		stop_recording(console, err.message);
}

static void tell_size(const struct console *console, struct peer *peer)
{
	const struct ipc_resized size = { console->size.ws_col, console->size.ws_row,
					  peer == console->leader };

	peer_tell(peer, &(struct ipc_notice){ .type = NOTICE_SIZE, .size = size });
}

static void send_unrecorded(void *context, const struct cast_event *event)
{
	struct peer *peer = context;
	size_t seen = MIN(peer->unrecorded, event->length);

	if (event->code != 'o')
		return;
	peer->unrecorded -= seen;
	if (seen < event->length)
		peer_send(peer, FRAME_OUTPUT, event->text + seen, event->length - seen);
}

static void catch_up(struct peer *peer)
{
	struct console *console = peer->console;

	if (console->recording) /* The client fits what is recorded to the size of its time. */
		on_mask_due(-1, 0, console);
	peer->stalled = false;
	peer_tell(peer, &(struct ipc_notice){ .type = NOTICE_MISSED,
					      .missed = { peer->missed_from, position(console) } });
	tell_size(console, peer);
	if (console->recording)
		cast_redactor_peek(console->redactor, send_unrecorded, peer);
	peer_tell(peer, &(struct ipc_notice){ .type = NOTICE_JOURNAL });
}

static bool is_behind(const struct peer *peer)
{
	return !peer->stalled && peer->wire.out.length > CONSOLE_BACKLOG_MAX;
}

/* The command waits for a slow client as it would for a slow terminal, but not for a stuck one. */
static void regulate(struct console *console)
{
	bool hold = false;

	foreach_peer(peer, console)
		hold |= is_behind(peer);
	if (hold)
		loop_soon(console->stall_timer, STALL_MS);
	if (hold == console->held_back)
		return;
	console->held_back = hold;
	if (!hold)
		event_del(console->stall_timer);
	for (int stream = 1; stream < 3; stream++) {
		if (console->events[stream] && hold)
			event_del(console->events[stream]);
		else if (console->events[stream])
			event_add(console->events[stream], NULL);
	}
}

static void on_stall(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct console *console = context;

	foreach_peer(peer, console) {
		if (peer->viewer && is_behind(peer)) {
			peer->stalled = true;
			peer->missed_from = position(console);
			peer->unrecorded = console->unrecorded;
		}
	}
	regulate(console);
}

/* Returns whether more may be waiting. */
static bool relay(struct console *console, int stream)
{
	char chunk[64 << 10];
	ssize_t got =
		console->fds[stream] < 0 ? 0 : read(console->fds[stream], chunk, sizeof(chunk));

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return false;
	if (got <= 0) {
		close_stream(console, stream);
		return false;
	}
	foreach_peer(peer, console)
		if (!peer->stalled)
			peer_send(peer, (enum frame_type)stream, chunk, (size_t)got);
	persistent_files_learn_tokens(console->supervisor->kept);
	record(console, (struct cast_event){ 0, 'o', chunk, (size_t)got });
	return true;
}

static void on_output(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct console *console = context;

	relay(console, fd == console->fds[FRAME_OUTPUT] ? FRAME_OUTPUT : FRAME_ERRORS);
	regulate(console);
}

static void on_input_room(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct console *console = context;
	ssize_t written =
		console->input.length ? write(fd, console->input.data, console->input.length) : 0;

	if (written < 0 && errno != EAGAIN && errno != EINTR) {
		buffer_free(&console->input);
		close_stream(console, FRAME_INPUT);
		return;
	}
	buffer_consume(&console->input, (size_t)MAX(written, 0));
	if (console->input.length)
		event_add(console->events[FRAME_INPUT], NULL);
	else if (console->input_ended)
		close_stream(console, FRAME_INPUT);
	else if (!console->terminal && console->leader)
		peer_tell(console->leader, &(struct ipc_notice){ .type = NOTICE_DRAINED });
}

static void update_attendance(const struct supervisor *supervisor)
{
	bool has_terminal = false;

	for (const struct peer *peer = control_peers(supervisor->control); peer; peer = peer->next)
		has_terminal |= peer->console && peer->console->terminal;
	alerts_set_attended(supervisor->alerts, has_terminal && supervisor->launch->terminal);
}

static void join(struct console *console, struct peer *peer)
{
	const struct ipc_attached attached = { console->supervisor->session->id,
					       console->terminal };

	peer->console = console;
	update_attendance(console->supervisor);
	peer_tell(peer, &(struct ipc_notice){ .type = NOTICE_ATTACHED, .attached = attached });
}

static void lead(struct peer *peer)
{
	struct console *console = peer->console;
	bool resized = memcmp(&console->size, &peer->size, sizeof(peer->size)) != 0;
	char size[CAST_SIZE_MAX];

	if (!console->terminal || (console->leader == peer && !resized))
		return;
	console->leader = peer;
	console->size = peer->size;
	ioctl(console->fds[FRAME_INPUT], TIOCSWINSZ, &console->size);
	if (resized)
		record(console, cast_size_event(size, 0, peer->size.ws_col, peer->size.ws_row));
	foreach_peer(other, console)
		if (!other->stalled)
			tell_size(console, other);
}

static int start_recording(struct console *console, struct error *err)
{
	const struct winsize *size = &console->size;

	if (recording_open(&console->recording, console->supervisor->session->dir, size->ws_col,
			   size->ws_row, err) < 0)
		return -1;
	/* A client that attaches later plays this run back from here, size first. */
	console->recorded_from = position(console);
	console->redactor = cast_redactor_new(
		console->supervisor->redactor,
		(struct cast_sink){ write_event, .context = console, .columns = size->ws_col });
	console->mask_timer = evtimer_new(console->supervisor->loop, on_mask_due, console);
	return recording_add_size(console->recording, size->ws_col, size->ws_row, err);
}

int console_start(struct supervisor *supervisor, struct peer *peer, const struct strlist *argv,
		  const struct winsize *size, struct error *err)
{
	struct event_base *loop = supervisor->loop;
	int fds[3], command = sandbox_spawn(supervisor->sandbox, argv, &supervisor->environment,
					    size, fds, err);
	struct console *console;

	if (command < 0)
		return -1;
	console = xcalloc(1, sizeof(*console));
	*console = (struct console){
		.next = supervisor->consoles,
		.supervisor = supervisor,
		.command = command,
		.fds = { fds[0], fds[1], fds[2] },
		.events[FRAME_INPUT] = event_new(loop, fds[0], EV_WRITE, on_input_room, console),
		.stall_timer = evtimer_new(loop, on_stall, console),
		.terminal = size != NULL,
		.size = size ? *size : (struct winsize){ .ws_col = 80, .ws_row = 24 },
		.leader = peer,
	};
	supervisor->consoles = console;
	for (int stream = 0; stream < 3 && fds[stream] >= 0; stream++) {
		file_set_nonblocking(fds[stream]);
		if (stream != FRAME_INPUT)
			console->events[stream] =
				loop_on_readable(loop, fds[stream], on_output, console);
	}
	peer->size = console->size;
	peer->viewer = size && !command;
	join(console, peer);
	tell_size(console, peer);
	return command ? 0 : start_recording(console, err);
}

static void drain(struct console *console)
{
	for (int stream = 1; stream < 3; stream++)
		for (int reads = 0; reads < DRAIN_READS_MAX && relay(console, stream);)
			reads++;
	foreach_peer(peer, console)
		if (peer->stalled)
			catch_up(peer);
}

void console_end(struct supervisor *supervisor, int command, int status)
{
	struct console **link = &supervisor->consoles, *console;

	while (*link && (*link)->command != command)
		link = &(*link)->next;
	if (!(console = *link))
		return;
	*link = console->next;
	drain(console);
	foreach_peer(peer, console) {
		peer_tell(peer, &(struct ipc_notice){ .type = NOTICE_EXIT, .exit.status = status });
		peer->console = NULL;
	}
	for (int stream = 0; stream < 3; stream++)
		close_stream(console, stream);
	update_attendance(supervisor);
	event_free(console->stall_timer);
	buffer_free(&console->input);
	free(console);
}

void console_describe(const struct supervisor *supervisor, struct start_event *start)
{
	const struct console *first = supervisor->consoles;

	start->recorded_ms = recording_clock_ms(first->recording);
	start->headless = !first->terminal;
}

void console_drain_all(struct supervisor *supervisor)
{
	while (supervisor->consoles->command)
		console_end(supervisor, supervisor->consoles->command, 128 + SIGKILL);
	drain(supervisor->consoles);
	if (supervisor->consoles->recording)
		end_recording(supervisor->consoles);
}

void console_attach(struct peer *peer, struct winsize size)
{
	struct console *console = peer->supervisor->consoles;

	while (console->command)
		console = console->next;
	peer->viewer = true;
	peer->missed_from = console->recorded_from;
	join(console, peer);
	catch_up(peer);
	console_resize(peer, size);
}

void console_input(struct peer *peer, const char *data, size_t length)
{
	struct console *console = peer->console;

	if (!console || console->fds[FRAME_INPUT] < 0 || console->input.length > INPUT_BACKLOG_MAX)
		return;
	lead(peer);
	if (peer != console->leader)
		return;
	/* The user may be pasting or entering a secret that was saved a moment ago. */
	if (length >= VALUE_LENGTH_MIN || memchr(data, '\r', length) || memchr(data, '\n', length))
		network_learn_values(console->supervisor->network, false);
	buffer_add(&console->input, data, length);
	on_input_room(console->fds[FRAME_INPUT], EV_WRITE, console);
}

void console_resize(struct peer *peer, struct winsize size)
{
	peer->size = size;
	if (peer->console)
		lead(peer);
}

void console_close_stream(struct peer *peer, int stream)
{
	struct console *console = peer->console;

	if (!console || console->terminal || peer != console->leader || stream < 0 || stream > 2)
		return;
	console->input_ended |= stream == FRAME_INPUT;
	if (stream != FRAME_INPUT || !console->input.length)
		close_stream(console, stream);
}

void console_signal(const struct peer *peer, int signal)
{
	if (peer->console)
		sandbox_signal(peer->supervisor->sandbox, peer->console->command, signal);
}

void console_peer_progressed(struct peer *peer)
{
	if (!peer->console)
		return;
	if (peer->stalled && !peer->wire.out.length)
		catch_up(peer);
	regulate(peer->console);
}

void console_leave(struct peer *peer)
{
	struct console *console = peer->console;

	update_attendance(peer->supervisor);
	if (console && console->leader == peer) {
		console->leader = NULL;
		if (console->command)
			console_signal(peer, SIGHUP);
		else if (!console->terminal)
			run_handle(&console->supervisor->run, RUN_ON_STOP);
		foreach_peer(other, console)
			if (!console->leader)
				lead(other);
	}
	if (console)
		regulate(console);
}
