#include "core/supervisor/console.h"

#include <signal.h>
#include <termios.h>

#include "core/supervisor/console_tape.h"
#include "core/supervisor/network.h"
#include "core/supervisor/paste.h"
#include "core/supervisor/workspace_helper.h"
#include "core/util/file.h"
#include "core/util/loop.h"

#define OUTPUT_BACKLOG_MAX (256 << 10)
#define INPUT_BACKLOG_MAX (16 << 20)
#define STALL_MS 500
#define JOURNAL_NOTICE_MS 25
#define DRAIN_READS_MAX 64 /* A background process may go on writing for ever. */

struct console {
	struct console *next;
	struct consoles *all;
	int command, fds[3];
	struct event *events[3], *stall_timer;
	bool terminal, is_throttled, input_ended;
	struct winsize size;
	struct peer *peers;
	/* The leader sets the size and answers the terminal's queries. It alone can use pipes. */
	struct peer *leader;
	struct buffer input;
	struct paste_mode paste_mode;
	struct console_tape tape; /* Only the first command has one that is open. */
};

struct consoles {
	struct consoles_spec spec;
	struct console *list; /* The newest is first. */
	struct console *first_command;
	struct event *journal_timer;
	int watchers;
};

#define foreach_peer(each, console)                                                                \
	for (struct peer * (each) = (console)->peers; (each); (each) = (each)->next_attached)

static void close_stream(struct console *console, int stream)
{
	loop_drop(&console->events[stream]);
	close_fd(&console->fds[stream]);
}

static void on_recorded(void *context, size_t output)
{
	const struct console *console = context;

	foreach_peer(peer, console) {
		if (peer->unrecorded)
			peer->missed_from = console_tape_size(&console->tape);
		peer->unrecorded -= MIN(peer->unrecorded, output);
	}
}

static void send_size(const struct console *console, struct peer *peer)
{
	const struct ipc_resized size = { console->size.ws_col, console->size.ws_row,
					  peer == console->leader };

	peer_notify(peer, &(struct ipc_notice){ .type = NOTICE_SIZE, .size = size });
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

/* Tells a viewer which part of the recording it has missed, and sends what is not in it yet. */
static void catch_up(struct peer *peer)
{
	struct console *console = peer->console;

	/*
	 * Recorded output is replayed at the size that it was printed for, so record all there is.
	 */
	console_tape_flush(&console->tape);
	peer->is_stalled = false;
	peer_notify(peer, &(struct ipc_notice){ .type = NOTICE_MISSED,
						.missed = { peer->missed_from,
							    console_tape_size(&console->tape) } });
	send_size(console, peer);
	console_tape_peek(&console->tape, send_unrecorded, peer);
	peer_notify(peer, &(struct ipc_notice){ .type = NOTICE_JOURNAL });
}

static bool is_behind(const struct peer *peer)
{
	return !peer->is_stalled && peer->wire.out.length > OUTPUT_BACKLOG_MAX;
}

/*
 * Stops reading the output while a client is behind, as a slow terminal would. After STALL_MS a
 * viewer is marked as stalled instead, and catches up from the recording later.
 */
static void throttle(struct console *console)
{
	bool hold = false;

	foreach_peer(peer, console)
		hold |= is_behind(peer);
	if (hold)
		loop_soon(console->stall_timer, STALL_MS);
	if (hold == console->is_throttled)
		return;
	console->is_throttled = hold;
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
		if (peer->is_viewer && is_behind(peer)) {
			peer->is_stalled = true;
			peer->missed_from = console_tape_size(&console->tape);
			peer->unrecorded = console->tape.unrecorded;
		}
	}
	throttle(console);
}

static void note_stream(const struct console *console, enum frame_type stream, const char *data,
			size_t length)
{
	if (console->terminal && !console->command)
		console->all->spec.on_stream(console->all->spec.context, stream, data, length);
}

/* Relays one chunk of output. Returns whether more may be waiting. */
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
		if (!peer->is_stalled)
			peer_send(peer, (enum frame_type)stream, chunk, (size_t)got);
	note_stream(console, FRAME_OUTPUT, chunk, (size_t)got);
	paste_mode_follow(&console->paste_mode, chunk, (size_t)got);
	workspace_helper_check_logins(console->all->spec.helper);
	console_tape_add(&console->tape, (struct cast_event){ 0, 'o', chunk, (size_t)got });
	return true;
}

static void on_output(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct console *console = context;

	relay(console, fd == console->fds[FRAME_OUTPUT] ? FRAME_OUTPUT : FRAME_ERRORS);
	throttle(console);
}

static void on_input_writable(evutil_socket_t fd, short what UNUSED, void *context)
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
		peer_notify(console->leader, &(struct ipc_notice){ .type = NOTICE_DRAINED });
}

static void update_attendance(const struct consoles *all)
{
	bool has_terminal = all->watchers > 0;

	for (const struct console *console = all->list; console; console = console->next)
		has_terminal |= console->terminal && console->peers;
	alerts_set_attended(all->spec.alerts, has_terminal && all->first_command->terminal);
}

void consoles_add_watchers(struct consoles *all, int count)
{
	all->watchers += count;
	update_attendance(all);
}

static void attach(struct console *console, struct peer *peer)
{
	const struct ipc_attached attached = { console->all->spec.session->id, console->terminal };

	peer->console = console;
	peer->next_attached = console->peers;
	console->peers = peer;
	update_attendance(console->all);
	peer_notify(peer, &(struct ipc_notice){ .type = NOTICE_ATTACHED, .attached = attached });
}

static void make_leader(struct peer *peer)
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
		console_tape_add(&console->tape,
				 cast_size_event(size, 0, peer->size.ws_col, peer->size.ws_row));
	foreach_peer(other, console)
		if (!other->is_stalled)
			send_size(console, other);
}

static int start_recording(struct console *console, struct error *err)
{
	const struct consoles_spec *spec = &console->all->spec;

	return console_tape_open(&console->tape,
				 (struct console_tape_spec){ spec->loop, spec->session->dir,
							     spec->redactor, spec->alerts,
							     spec->seals, !console->terminal,
							     on_recorded, console },
				 &console->size, err);
}

int consoles_spawn(struct consoles *all, struct peer *peer, const struct sandbox_command *wanted,
		   const struct winsize *size, struct error *err)
{
	struct event_base *loop = all->spec.loop;
	int fds[3], command = sandbox_spawn(all->spec.sandbox, wanted, size, fds, err);
	struct console *console;

	if (command < 0)
		return -1;
	console = xcalloc(1, sizeof(*console));
	*console = (struct console){
		.next = all->list,
		.all = all,
		.command = command,
		.fds = { fds[0], fds[1], fds[2] },
		.events[FRAME_INPUT] =
			event_new(loop, fds[0], EV_WRITE, on_input_writable, console),
		.stall_timer = evtimer_new(loop, on_stall, console),
		.terminal = size != NULL,
		.size = size ? *size : (struct winsize){ .ws_col = 80, .ws_row = 24 },
		.leader = peer,
	};
	all->list = console;
	if (!command)
		all->first_command = console;
	for (int stream = 0; stream < 3 && fds[stream] >= 0; stream++) {
		file_set_nonblocking(fds[stream]);
		if (stream != FRAME_INPUT)
			console->events[stream] =
				loop_on_readable(loop, fds[stream], on_output, console);
	}
	peer->size = console->size;
	peer->is_viewer = size && !command;
	attach(console, peer);
	send_size(console, peer);
	return command ? 0 : start_recording(console, err);
}

static void drain(struct console *console)
{
	for (int stream = 1; stream < 3; stream++)
		for (int reads = 0; reads < DRAIN_READS_MAX && relay(console, stream);)
			reads++;
	foreach_peer(peer, console)
		if (peer->is_stalled)
			catch_up(peer);
}

void consoles_end(struct consoles *all, int command, int status)
{
	struct console **link = &all->list, *console;

	while (*link && (*link)->command != command)
		link = &(*link)->next;
	if (!(console = *link))
		return;
	*link = console->next;
	drain(console);
	foreach_peer(peer, console) {
		peer_notify(peer,
			    &(struct ipc_notice){ .type = NOTICE_EXIT, .exit.status = status });
		peer->console = NULL;
	}
	for (int stream = 0; stream < 3; stream++)
		close_stream(console, stream);
	update_attendance(all);
	event_free(console->stall_timer);
	buffer_free(&console->input);
	free(console);
}

int consoles_terminal(const struct consoles *all)
{
	return all->first_command->terminal ? all->first_command->fds[FRAME_INPUT] : -1;
}

void consoles_describe(const struct consoles *all, struct start_event *start)
{
	start->recorded_ms = recording_clock_ms(all->first_command->tape.recording);
	start->headless = !all->first_command->terminal;
}

char *consoles_tail(struct consoles *all, int64_t *offset)
{
	char *tail = console_tape_tail(&all->first_command->tape);

	*offset = console_tape_size(&all->first_command->tape);
	return tail;
}

void consoles_drain(struct consoles *all)
{
	while (all->list != all->first_command)
		consoles_end(all, all->list->command, 128 + SIGKILL);
	drain(all->first_command);
	console_tape_close(&all->first_command->tape);
}

/* Clients read the journal themselves. One that is behind is notified when it has caught up. */
static void on_journal_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	const struct consoles *all = context;

	for (const struct console *console = all->list; console; console = console->next)
		foreach_peer(peer, console)
			if (!peer->is_stalled &&
			    peer->wire.out.length < 2 * (size_t)OUTPUT_BACKLOG_MAX)
				peer_notify(peer, &(struct ipc_notice){ .type = NOTICE_JOURNAL });
}

void consoles_journal_grew(struct consoles *all)
{
	loop_soon(all->journal_timer, JOURNAL_NOTICE_MS);
}

struct consoles *consoles_new(struct consoles_spec spec)
{
	struct consoles *all = xcalloc(1, sizeof(*all));

	all->spec = spec;
	all->journal_timer = evtimer_new(spec.loop, on_journal_timer, all);
	return all;
}

void consoles_attach(struct consoles *all, struct peer *peer, struct winsize size)
{
	peer->is_viewer = true;
	peer->missed_from = all->first_command->tape.run_offset;
	attach(all->first_command, peer);
	catch_up(peer);
	console_resize(peer, size);
}

void console_input(struct peer *peer, const char *data, size_t length)
{
	struct console *console = peer->console;

	if (!console || console->fds[FRAME_INPUT] < 0 || console->input.length > INPUT_BACKLOG_MAX)
		return;
	make_leader(peer);
	if (peer != console->leader)
		return;
	/* The user may be pasting or entering a secret that was saved a moment ago. */
	if (length >= VALUE_LENGTH_MIN || memchr(data, '\r', length) || memchr(data, '\n', length))
		network_learn_values(console->all->spec.network, false);
	note_stream(console, FRAME_INPUT, data, length);
	buffer_add(&console->input, data, length);
	on_input_writable(console->fds[FRAME_INPUT], EV_WRITE, console);
}

int consoles_paste(struct consoles *all, const char *text, struct error *err)
{
	struct console *console = all->first_command;
	struct termios settings;

	if (run_is_paused(all->spec.run))
		return error_set(err, "the session is paused; run 'fumehood unpause' first");
	if (!console->terminal)
		return error_set(err, "the session has no terminal; start it from one");
	if (all->spec.run->state != RUN_RUNNING ||
	    tcgetattr(console->fds[FRAME_INPUT], &settings) < 0)
		return error_set(err, "the session is ending; 'fumehood resume' starts it again");
	/* The mode may have changed in output that is still waiting. */
	for (int reads = 0;
	     reads < DRAIN_READS_MAX && !console->is_throttled && relay(console, FRAME_OUTPUT);
	     reads++)
		throttle(console);
	if (!console->paste_mode.is_on || settings.c_lflag & ICANON)
		return error_set(err, "the program has not turned bracketed paste on, so each "
				      "newline would press Enter; wait until it shows its prompt");
	if (console->input.length)
		return error_set(err, "the program is not reading its input; wait until it does");
	if (paste_encode(&console->input, text, err) < 0)
		return -1;
	on_input_writable(console->fds[FRAME_INPUT], EV_WRITE, console);
	return 0;
}

void console_resize(struct peer *peer, struct winsize size)
{
	peer->size = size;
	if (peer->console)
		make_leader(peer);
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
		sandbox_signal(peer->console->all->spec.sandbox, peer->console->command, signal);
}

void console_peer_flushed(struct peer *peer)
{
	if (!peer->console)
		return;
	if (peer->is_stalled && !peer->wire.out.length)
		catch_up(peer);
	throttle(peer->console);
}

void console_detach(struct peer *peer)
{
	struct console *console = peer->console;
	struct peer **link;

	if (!console)
		return;
	for (link = &console->peers; *link != peer;)
		link = &(*link)->next_attached;
	*link = peer->next_attached;
	update_attendance(console->all);
	if (console->leader == peer) {
		console->leader = NULL;
		if (console->command)
			console_signal(peer, SIGHUP);
		else if (!console->terminal)
			run_handle(console->all->spec.run, RUN_ON_STOP);
		if (console->peers)
			make_leader(console->peers);
	}
	throttle(console);
}
