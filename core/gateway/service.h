/* Inside the gateway's process: what its parts share, and one connection on its way through. */
#ifndef CORE_GATEWAY_SERVICE_H
#define CORE_GATEWAY_SERVICE_H

#include <openssl/types.h>

#include "core/net/gateway_protocol.h"
#include "core/net/proxy.h"
#include "core/secrets/redact.h"
#include "core/util/loop.h"
#include "core/util/table.h"

struct gateway_connection {
	struct service *service;
	uint64_t id;
	struct connection_plan plan;
	int client, server;
	uint64_t sent, received;   /* Not yet reported. */
	bool sending;		   /* The client may have more to say. */
	struct exchange *exchange; /* If HTTP is being read on it. */
	SSL *greeted;		   /* Towards the client, with its hello read. */
};

struct service {
	const struct gateway_config *config;
	struct ca *ca; /* NULL if no TLS is inspected. */
	struct keyring keyring;
	struct known_values values;
	struct event_base *loop;
	int channel;
	struct event *channel_room, *traffic_timer;
	struct buffer backlog; /* Reports that the channel had no room for. */
	struct dns *dns;
	struct table connections;
	size_t sending;
	bool draining;
	struct tls_contexts *tls; /* These are made when they are first needed. */
	struct secret_scanner *scanner, *injections;
	struct redactor *redactor;
	struct table told_requests; /* Hashes of those to models. */
};

void service_init(struct service *, const struct gateway_config *, struct ca *, struct event_base *,
		  int channel);
/* Compiles the secret rules, on the first call only, and sets `scanner` and `redactor`. */
int service_load_rules(struct service *, struct error *);
void service_report(struct service *, const struct gateway_report *);
void service_report_traffic(struct service *);
void service_drain(
	struct service *,
	int patience_ms); /* Ends the loop once all that the jail sent has been passed on. */

struct gateway_connection *gateway_connection_new(struct service *, const struct gateway_order *,
						  int client, int server);
void gateway_connection_tell(const struct gateway_connection *, enum report_kind, int status,
			     const char *name, const char *text);
/* Returns the Proxy-Authorization for the connection's proxy, or NULL. */
const char *gateway_connection_proxy_login(const struct gateway_connection *);
void gateway_connection_count(struct gateway_connection *, bool request_side, size_t bytes);
void gateway_connection_stop_sending(struct gateway_connection *);
void gateway_connection_close(struct gateway_connection *, bool broken); /* Frees it. */
/* Tells the supervisor and the client why, and closes it. `kind` is an alert's. */
void gateway_connection_refuse(struct gateway_connection *, int status, const char *kind,
			       const char *format, ...) PRINTF_LIKE(4, 5);

#endif
