/* One client's connection to the control socket. */
#ifndef CORE_SUPERVISOR_PEER_H
#define CORE_SUPERVISOR_PEER_H

#include <event2/event.h>
#include <sys/ioctl.h>

#include "core/ipc/messages.h"
#include "core/ipc/wire.h"

struct peer {
	struct peer *next;
	struct control *control;
	struct wire wire;
	struct event *readable, *writable;
	bool is_watching; /* It is a subscriber that shows the status to the user. */
	bool is_subscribed, lacks_status; /* It gets the latest status once it has read all else. */
	bool holds_jail;

	/* The rest belongs to console.c. */
	struct console *console; /* The command that the client is attached to, or NULL. */
	struct peer *next_attached;
	struct winsize size;
	bool is_viewer;	 /* It can catch up from the recording, so the command need not wait. */
	bool is_stalled; /* It gets no output for now, and has missed all since `missed_from`. */
	off_t missed_from;
	size_t unrecorded; /* Bytes that it got before it stalled, and the recording still lacks. */
};

/*
 * None of these blocks, and none frees a peer that has disconnected. Its read callback does that.
 */
void peer_send(struct peer *, enum frame_type, const void *data, size_t length);
void peer_notify(struct peer *, const struct ipc_notice *);
void peer_flush(struct peer *);

#endif
