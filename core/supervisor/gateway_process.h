/* The supervisor's handle on fumehood-gateway. It starts a new gateway whenever one dies. */
#ifndef CORE_SUPERVISOR_GATEWAY_PROCESS_H
#define CORE_SUPERVISOR_GATEWAY_PROCESS_H

#include "core/net/gateway_protocol.h"

struct event_base;
struct gateway;

enum gateway_state {
	GATEWAY_RUNNING,
	GATEWAY_RESTARTING, /* It has died, and every connection was cut. */
	GATEWAY_GONE,	    /* It kept dying, or it was stopped. */
};

struct gateway_spec {
	struct event_base *loop;
	const struct keyring *keyring; /* Each new gateway gets this and the values. */
	const struct known_values *values;
	void (*report)(void *context, const struct gateway_report *);
	void (*state_changed)(void *context, enum gateway_state); /* After a death or a restart. */
	void *context;
};

/* Starting takes these three calls, so that the caller can work while the executable loads. */
int gateway_start(struct gateway **out, struct gateway_spec, int dns_socket, int icmp_socket,
		  struct error *);
int gateway_configure(struct gateway *, const struct gateway_config *, struct error *);
/* Waits until the gateway is confined, and appends its CA's certificate, if it has one. */
int gateway_await(struct gateway *, struct buffer *ca_pem, struct error *);

enum gateway_state gateway_get_state(const struct gateway *);
int gateway_send(const struct gateway *, const struct gateway_order *, const int *fds,
		 size_t count);
/*
 * Returns once the gateway has the current keyring and values. One that does not answer is killed.
 */
void gateway_update_secrets(struct gateway *);

void gateway_begin_drain(const struct gateway *); /* Optional, and does not wait. */
/*
 * Has the gateway send what it has buffered and exit, and passes on its last reports. Returns false
 * if its end did not come within a few seconds.
 */
bool gateway_drain(struct gateway *);
void gateway_close(struct gateway *); /* Also waits. The handle stays valid, and sends fail. */
/* Sends an ORDER_FORWARD with copies of the client's and the server's socket. */
int gateway_send_connection(const struct gateway *, const struct gateway_order *,
			    const int sockets[2]);

#endif
