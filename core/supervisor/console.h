/*
 * A command's terminal or pipes, relayed to the clients that are attached to it. The first
 * command's is recorded and can have many clients; each other belongs to the client that ran it.
 */
#ifndef CORE_SUPERVISOR_CONSOLE_H
#define CORE_SUPERVISOR_CONSOLE_H

#include "core/event/event.h"
#include "core/supervisor/control.h"
#include "core/supervisor/supervisor.h"

#define CONSOLE_BACKLOG_MAX (256 << 10)
#define CONSOLE_SIZE_MAX 1000

/* A size asks for a terminal. */
int console_start(struct supervisor *, struct peer *, const struct strlist *argv,
		  const struct winsize *, struct error *);
void console_end(struct supervisor *, int command, int status); /* For any but the first. */
void console_drain_all(struct supervisor *);			/* Once the jail is gone. */

void console_attach(struct peer *, struct winsize); /* To the first command. */
/* These accept a peer that is not attached. The one that types or resizes last sets the size. */
void console_input(struct peer *, const char *data, size_t length);
void console_resize(struct peer *, struct winsize);
void console_close_stream(struct peer *, int stream);
void console_signal(const struct peer *, int signal);
void console_peer_progressed(struct peer *);
void console_leave(struct peer *);

void console_describe(const struct supervisor *, struct start_event *);

#endif
