/*
 * Notices when the jail lacks something that the user could grant, and records an offer. An offer
 * goes only to the user, and the host is examined later and on another thread. So the jail learns
 * nothing about the host's files and ports.
 */
#ifndef CORE_SUPERVISOR_OFFERS_H
#define CORE_SUPERVISOR_OFFERS_H

#include "core/sandbox/plan.h"
#include "core/supervisor/recorder.h"
#include "core/workspace/overlay.h"

struct event_base;
struct offers;
struct workers;

/* The module borrows all of these. */
struct offers_spec {
	struct event_base *loop;
	struct workers *workers;
	struct recorder *recorder;
	struct overlay *overlays; /* For overlay_locate. */
	const struct mount_plan *plan;
	int root; /* The jail's. */
};

int offers_open(struct offers **out, struct offers_spec, struct error *);
void offers_note_exec(struct offers *, const struct action *); /* An allowed one. */
/* A connection to the jail's own loopback, and a listener there. */
void offers_note_connect(struct offers *, int port);
void offers_note_listen(struct offers *, int port);
void offers_close(struct offers *); /* Hands what is left to the workers. */

#endif
