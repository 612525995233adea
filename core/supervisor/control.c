#include "core/supervisor/control.h"

#include <poll.h>
#include <sys/socket.h>

#include "core/util/loop.h"

#define VIEWER_TIMEOUT_MS 2000

struct control {
	struct event_base *loop;
	const struct request_targets *targets;
	int session_dir;
	struct peer *peers;
	struct event *listening;
};

static void drop(struct peer *peer)
{
	struct peer **link = &peer->control->peers;

	while (*link != peer)
		link = &(*link)->next;
	*link = peer->next;
	console_detach(peer);
	event_free(peer->readable);
	event_free(peer->writable);
	wire_close(&peer->wire);
	free(peer);
}

static void on_writable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct peer *peer = context;

	peer_flush(peer);
	console_peer_flushed(peer);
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
			requests_serve(peer->control->targets, peer, &request);
	}
	if (more < 0)
		drop(peer);
	else if (peer->wire.out.length)
		peer_flush(peer);
}

struct peer *control_adopt(struct control *control, int socket)
{
	struct peer *peer = xcalloc(1, sizeof(*peer));

	*peer = (struct peer){
		.next = control->peers,
		.control = control,
		.wire.fd = socket,
		.readable = loop_on_readable(control->loop, socket, on_readable, peer),
		.writable = event_new(control->loop, socket, EV_WRITE, on_writable, peer),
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

struct control *control_new(struct event_base *loop, const struct request_targets *targets)
{
	struct control *control = xcalloc(1, sizeof(*control));

	*control = (struct control){ loop, targets, .session_dir = -1 };
	return control;
}

int control_listen(struct control *control, int session_dir, struct error *err)
{
	int listener = wire_listen(session_dir, err);

	if (listener < 0)
		return -1;
	control->session_dir = session_dir;
	control->listening = loop_on_readable(control->loop, listener, on_connection, control);
	return 0;
}

void control_stop_listening(struct control *control)
{
	int listener = event_get_fd(control->listening);

	unlinkat(control->session_dir, CONTROL_SOCKET, 0);
	loop_drop(&control->listening);
	close(listener);
	/* A client that waits for a reply may hold a lock that the last checkpoint needs. */
	for (struct peer *peer = control->peers, *next; peer; peer = next) {
		next = peer->next;
		peer_flush(peer);
		if (!peer->console && !peer->wire.out.length)
			drop(peer);
	}
}

/* Blocks until the peer has all of its output. Only a viewer, which has the recording, times out.
 */
static bool deliver(struct peer *peer)
{
	struct pollfd state = { peer->wire.fd, POLLOUT, 0 };

	while (wire_flush(&peer->wire) == 0) {
		if (!peer->wire.out.length)
			return true;
		if (TEMP_FAILURE_RETRY(poll(&state, 1, peer->is_viewer ? VIEWER_TIMEOUT_MS : -1)) <=
		    0)
			break;
	}
	return false;
}

bool control_close(struct control *control, const struct ipc_notice *notice)
{
	bool was_received = false;

	for (struct peer *peer = control->peers; peer; peer = peer->next) {
		if (peer->console)
			peer_notify(peer, notice);
		peer_flush(peer);
	}
	for (struct peer *peer = control->peers; peer; peer = peer->next) {
		was_received |= deliver(peer) && peer->console;
		/* The supervisor may take a while to exit, and the client must not wait for it. */
		shutdown(peer->wire.fd, SHUT_RDWR);
	}
	return was_received;
}
