/* The supervisor's end of the control socket: its clients, and what flows to and from them. */
#ifndef CORE_SUPERVISOR_CONTROL_H
#define CORE_SUPERVISOR_CONTROL_H

#include <sys/ioctl.h>

#include "core/ipc/messages.h"
#include "core/ipc/wire.h"

struct supervisor;
struct control;

struct peer {
	struct peer *next;
	struct supervisor *supervisor;
	struct wire wire;
	struct event *readable, *writable;

	struct console *console; /* The command that it is attached to, or NULL. */
	bool viewer;  /* It can catch up from the recording, so nothing waits for it for long. */
	bool stalled; /* It gets no output for now, and has missed all since `missed_from`. */
	off_t missed_from;
	size_t unrecorded; /* Bytes that it got before it stalled, and the recording still lacks. */
	struct winsize size;
};

struct control *control_new(struct supervisor *);
struct peer *control_adopt(struct control *, int socket);
struct peer *control_peers(const struct control *); /* A list. */
int control_listen(struct control *, struct error *);
void control_journal_grew(struct control *);
void control_stop_listening(struct control *);
/* Delivers the last notice. Returns whether a client of the first command got it. */
bool control_close(struct control *, const struct ipc_notice *);

void peer_send(struct peer *, enum frame_type, const void *data, size_t length);
void peer_tell(struct peer *, const struct ipc_notice *);

#endif
