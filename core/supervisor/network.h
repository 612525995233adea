/*
 * The jail's network. This module starts the gateway and the broker, wires together the modules for
 * credentials, logins, connections and published ports.
 */
#ifndef CORE_SUPERVISOR_NETWORK_H
#define CORE_SUPERVISOR_NETWORK_H

#include "core/supervisor/gateway_events.h"

struct decoys;
struct mcp_launches;
struct network;
struct published_ports;
struct session;
struct workspace_helper;

/* The module borrows all of these. */
struct network_spec {
	struct event_base *loop;
	const struct policy *policy;
	const struct session *session;
	struct sandbox *sandbox;
	struct workspace_helper *helper;
	struct recorder *recorder;
	struct redactor *redactor;
	struct known_values *values; /* The run's secret values, to which this module adds. */
	struct strlist *environment; /* The jail's. This module adds to it too. */
};

/* Starting takes six calls, in this order. The first starts the processes, and does not wait. */
int network_start(struct network **out, struct network_spec, struct error *);
/* Fetches the credentials, reads the secret values, and puts placeholders into the environment. */
int network_configure(struct network *, struct error *);
/* Waits for the gateway, installs the CA bundle in the built jail, and adds variables for it. */
int network_install_ca(struct network *, struct error *);
int network_open_ssh_agent(struct network *, struct error *); /* Gives the jail SSH_AUTH_SOCK. */
/* Has the jail's home directory filled, with placeholders and logins. Lists the credentials' names.
 */
int network_populate_home(struct network *, int view, struct strlist *names, struct error *);
/* Begins to handle connections. It records events, so it follows the journal's `start`. */
int network_begin(struct network *, struct approvals *, struct alerts *, struct decoys *,
		  struct error *);

int network_broker(const struct network *); /* The broker's channel, or -1 if none is needed. */
const struct strlist *network_forwarded_ports(const struct network *);

const struct strlist *network_inspected_ports(const struct network *); /* In the jail. */
void network_find_inspected_ports(struct network *); /* Call it when servers may have been added. */
void network_submit(struct network *, struct trap *); /* Takes over the trap of a connect. */
void network_observe(struct network *, const struct journal_event *); /* Takes every event. */
void network_record_listener(struct network *, const struct trap *);
struct published_ports *network_published_ports(const struct network *);
struct mcp_launches *network_mcp_launches(const struct network *);
bool network_awaits_model(const struct network *); /* Whether a request to one is in flight. */
const char *network_task(const struct network *);  /* The user's first prompt to one, or NULL. */
/* Records the user's grant of a port of the host's loopback, and forwards it from now on. */
int network_forward(struct network *, int port, struct error *);
/* Returns once the redactor and the gateway know the secrets that the host's files have gained. */
void network_learn_values(struct network *, bool in_directories);
/* Does the same, unless it was done a moment ago. It is cheap enough to call for each event. */
void network_poll_values(struct network *);

void network_wind_down(const struct network *); /* After the jail: lets an idle gateway exit. */
void network_close(struct network *); /* Waits for the gateway to send what it has buffered. */

#endif
