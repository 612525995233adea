/* The supervisor's end of the control socket. It serves the listed requests, and refuses others. */
#ifndef CORE_SUPERVISOR_CONTROL_H
#define CORE_SUPERVISOR_CONTROL_H

#include "core/supervisor/approvals.h"
#include "core/supervisor/console.h"

struct control;

/* The modules that requests are passed to. */
struct request_targets {
	struct consoles *consoles;
	struct approvals *approvals;
	struct verdicts *verdicts;
	struct recorder *recorder;
	struct run *run;
	struct writes *writes;
	struct network *network;
	const struct sandbox *sandbox;
	const struct session *session;
	const struct strlist *environment; /* Every command gets it. */
	int view;			   /* The workspace as the jail sees it. */
	const bool *is_in_setup;
	const struct mount_plan *plan;
};

/* Borrows the targets, which need to be filled in only when the loop starts. */
struct control *control_new(struct event_base *, const struct request_targets *);
struct peer *control_adopt(struct control *, int socket);
int control_listen(struct control *, int session_dir, struct error *);
/* Sends a status to the subscribers if it differs from the last. A slow one skips some. */
void control_publish(struct control *, const struct session_status *);
/* `update` has to publish, so that a new subscriber starts with the present status. */
void control_on_subscriber(struct control *, void (*update)(void *context), void *context);
void control_stop_listening(struct control *);
/* Delivers the last notice. Returns whether a client of the first command received it. */
bool control_close(struct control *, const struct ipc_notice *);

#endif
