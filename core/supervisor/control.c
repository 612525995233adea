#include "core/supervisor/control.h"

#include <poll.h>
#include <sys/socket.h>

#include "core/supervisor/console.h"
#include "core/supervisor/requests.h"
#include "core/util/loop.h"

#define JOURNAL_NOTICE_MS 25
#define VIEWER_PATIENCE_MS 2000

struct control {
	struct supervisor *supervisor;
	struct peer *peers;
	struct event *listening, *journal_timer;
};

static void drop(struct peer *peer)
{
	struct peer **link = &peer->supervisor->control->peers;

	while (*link != peer)
		link = &(*link)->next;
	*link = peer->next;
	console_leave(peer);
	event_free(peer->readable);
	event_free(peer->writable);
	wire_close(&peer->wire);
	free(peer);
}

/* A peer that is gone is dropped by its own read callback, never under a caller's feet. */
static void flush(struct peer *peer)
{
	if (wire_flush(&peer->wire) < 0)
		buffer_free(&peer->wire.out);
	if (peer->wire.out.length)
		event_add(peer->writable, NULL);
}

void peer_send(struct peer *peer, enum frame_type type, const void *data, size_t length)
{
	bool idle = !peer->wire.out.length;

	wire_add(&peer->wire, type, data, length);
	if (idle)
		flush(peer);
}

void peer_tell(struct peer *peer, const struct ipc_notice *notice)
{
	ipc_add_notice(&peer->wire, notice);
	event_add(peer->writable, NULL);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct peer *peer = context;

	flush(peer);
	console_peer_progressed(peer);
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct peer *peer = context;
	struct frame frame;
	int more = wire_fill(&peer->wire);

	while (more >= 0 && (more = wire_next(&peer->wire, &frame)) > 0) {
		scoped_ipc_request request = ipc_read_request(&frame);

		if (frame.type == FRAME_INPUT)
			console_input(peer, frame.data, frame.length);
		else
			requests_serve(peer, &request);
	}
	if (more < 0)
		drop(peer);
	else if (peer->wire.out.length)
		flush(peer);
}

struct peer *control_adopt(struct control *control, int socket)
{
	struct event_base *loop = control->supervisor->loop;
	struct peer *peer = xcalloc(1, sizeof(*peer));

	*peer = (struct peer){
		.next = control->peers,
		.supervisor = control->supervisor,
		.wire.fd = socket,
		.readable = loop_on_readable(loop, socket, on_readable, peer),
		.writable = event_new(loop, socket, EV_WRITE, on_writable, peer),
	};
	return control->peers = peer;
}

static void on_connection(evutil_socket_t listener, short what UNUSED, void *context)
{
	scoped_fd int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	struct ucred caller;

	if (socket >= 0 &&
	    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &caller, &(socklen_t){ sizeof(caller) }) ==
		    0 &&
	    caller.uid == geteuid())
		control_adopt(context, take_fd(&socket));
}

/* Clients read the journal themselves. One that is behind hears of it once it has caught up. */
static void on_journal_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	const struct control *control = context;

	for (struct peer *peer = control->peers; peer; peer = peer->next) {
		if (peer->console && !peer->stalled &&
		    peer->wire.out.length < 2 * (size_t)CONSOLE_BACKLOG_MAX)
			peer_tell(peer, &(struct ipc_notice){ .type = NOTICE_JOURNAL });
	}
}

struct control *control_new(struct supervisor *supervisor)
{
	struct control *control = xcalloc(1, sizeof(*control));

	control->supervisor = supervisor;
	control->journal_timer = evtimer_new(supervisor->loop, on_journal_timer, control);
	return control;
}

struct peer *control_peers(const struct control *control)
{
	return control->peers;
}

int control_listen(struct control *control, struct error *err)
{
	int listener = wire_listen(control->supervisor->session->dir, err);

	if (listener < 0)
		return -1;
	control->listening =
		loop_on_readable(control->supervisor->loop, listener, on_connection, control);
	return 0;
}

void control_journal_grew(struct control *control)
{
	loop_soon(control->journal_timer, JOURNAL_NOTICE_MS);
}

void control_stop_listening(struct control *control)
{
	int listener = event_get_fd(control->listening);

	unlinkat(control->supervisor->session->dir, CONTROL_SOCKET, 0);
	loop_drop(&control->listening);
	close(listener);
	/* Whoever waits for a reply may hold a lock that the last checkpoint needs. */
	for (struct peer *peer = control->peers, *next; peer; peer = next) {
		next = peer->next;
		flush(peer);
		if (!peer->console && !peer->wire.out.length)
			drop(peer);
	}
}

static bool deliver(struct peer *peer)
{
	struct pollfd state = { peer->wire.fd, POLLOUT, 0 };

	while (wire_flush(&peer->wire) == 0) {
		if (!peer->wire.out.length)
			return true;
		if (TEMP_FAILURE_RETRY(poll(&state, 1, peer->viewer ? VIEWER_PATIENCE_MS : -1)) <=
		    0)
			break;
	}
	return false;
}

bool control_close(struct control *control, const struct ipc_notice *notice)
{
	bool heard = false;

	for (struct peer *peer = control->peers; peer; peer = peer->next) {
		if (peer->console)
			peer_tell(peer, notice);
		flush(peer);
	}
	for (struct peer *peer = control->peers; peer; peer = peer->next) {
		heard |= deliver(peer) && peer->console;
		shutdown(peer->wire.fd, SHUT_RDWR); /* The process may stay for a while. */
	}
	return heard;
}
