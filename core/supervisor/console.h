/*
 * Relays each command's terminal or pipes to the clients that are attached to it. The first
 * command's console is recorded and can have many clients. Any other belongs to the client that
 * started it.
 */
#ifndef CORE_SUPERVISOR_CONSOLE_H
#define CORE_SUPERVISOR_CONSOLE_H

#include "core/sandbox/sandbox.h"
#include "core/supervisor/alerts.h"
#include "core/supervisor/peer.h"

#define CONSOLE_SIZE_MAX 1000

struct consoles;
struct network;
struct workspace_helper;

struct consoles_spec {
	struct event_base *loop;
	struct sandbox *sandbox;
	const struct session *session;
	struct redactor *redactor;
	struct alerts *alerts;
	struct run *run;
	struct seal_list *seals; /* The recording's seal is added to it. */
	/* These two learn the secrets that the recording is about to get. */
	struct workspace_helper *helper;
	struct network *network;
	/* It sees the input and output of the first command's terminal. */
	void (*on_stream)(void *context, enum frame_type, const char *data, size_t length);
	void *context;
};

struct consoles *consoles_new(struct consoles_spec);
/* Starts a command, on a terminal if there is a size, and attaches the peer to it. */
int consoles_spawn(struct consoles *, struct peer *, const struct sandbox_command *,
		   const struct winsize *, struct error *);
/* A subscriber, such as the dashboard, shows the user a paused jail, so it attends the session. */
void consoles_add_watchers(struct consoles *, int count);
void consoles_attach(struct consoles *, struct peer *, struct winsize); /* To the first command. */
/* Queues one bracketed paste for the first command. Fails if that would take it for typing. */
int consoles_paste(struct consoles *, const char *text, struct error *);
int consoles_terminal(const struct consoles *); /* The first command's pty master, or -1. */
/* The first command's console_tape_tail, and the size of the recording that it follows. */
char *consoles_tail(struct consoles *, int64_t *offset);
void consoles_describe(const struct consoles *, struct start_event *);
void consoles_journal_grew(struct consoles *); /* Tells the attached clients, after a moment. */
void consoles_end(struct consoles *, int command, int status); /* Not for the first command. */
void consoles_drain(struct consoles *); /* Relays the last output, once the jail is gone. */

/* These accept a peer that is not attached. The peer that types or resizes last sets the size. */
void console_input(struct peer *, const char *data, size_t length);
void console_resize(struct peer *, struct winsize);
void console_close_stream(struct peer *, int stream);
void console_signal(const struct peer *, int signal);
void console_peer_flushed(struct peer *);
void console_detach(struct peer *);

#endif
