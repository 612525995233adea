/* The state of the gateway's process, its reports to the supervisor, and its connections. */
#ifndef CORE_GATEWAY_SERVICE_H
#define CORE_GATEWAY_SERVICE_H

#include <openssl/types.h>

#include "core/net/gateway_protocol.h"
#include "core/net/proxy.h"
#include "core/secrets/redact.h"
#include "core/util/loop.h"
#include "core/util/table.h"

/* What a client's TLS hello asks for, and the protocol that it gets. */
struct tls_hello {
	char *name; /* If not NULL, the hello is only read, and this receives the server name. */
	bool offers_http1, offers_http2;
	bool awaits_server; /* The handshake waits for the server's choice of protocol. */
	bool gets_http2;
};

struct gateway_connection {
	struct service *service;
	uint64_t id;
	struct connection_plan plan;
	int client, server;
	uint64_t sent, received;	 /* The bytes that are not yet reported. */
	bool sending;			 /* The client may send more. */
	struct exchange *exchange;	 /* NULL until its protocol is known. */
	struct multiplexer *multiplexer; /* For HTTP/2, it replaces the exchange. */
	struct tls_hello hello;
};

struct service {
	const struct gateway_config *config;
	struct ca *ca; /* NULL if no TLS is inspected. */
	struct proxies proxies;
	struct keyring keyring;
	struct known_values values;
	struct event_base *loop;
	int channel;
	struct event *channel_writable, *traffic_timer;
	struct buffer backlog; /* Reports for which the channel had no room. */
	struct name_server *name_server;
	struct table connections;
	size_t sending; /* The number of connections whose client may send more. */
	bool draining;
	struct table tls_sessions;	/* The latest session with each verified host and port. */
	struct table mcp_sessions;	/* The filters of MCP over HTTP. */
	size_t mcp_body_bytes;		/* Of the requests to MCP servers that are read whole. */
	struct table reported_requests; /* The hashes of requests to models. */
	struct table mcp_questions;	/* The MCP requests that wait for a verdict, by question. */
	int64_t mcp_last_question;
	size_t mcp_held_bytes;

	/* These are created when they are first needed. */
	SSL_CTX *towards_client, *towards_server, *towards_proxy;
	struct secret_scanner *scanner, *injections;
	struct redactor *redactor;
};

void service_init(struct service *, const struct gateway_config *, struct ca *, struct event_base *,
		  int channel);
/* Compiles the secret rules, on the first call only, and sets `scanner` and `redactor`. */
int service_load_rules(struct service *, struct error *);
/*
 * Returns the name of the injection rule that the text matches, or NULL. Text that `is_for_model`,
 * such as a tool's description, may address the model.
 */
const char *service_find_injection(struct service *, const char *text, size_t length,
				   bool is_for_model);
void service_report(struct service *, const struct gateway_report *); /* It never blocks. */
/* Ends the loop once all that the jail sent has been forwarded, or after the timeout. */
void service_drain(struct service *, int timeout_ms);
/*
 * Call it after the loop. It handles what has arrived already, for a limited time, and returns
 * once every report is in the channel. The supervisor limits that wait.
 */
void service_finish(struct service *, int timeout_ms);
void service_stop_sending(struct service *); /* Counts `sending` down. */

/* Takes over both sockets. */
struct gateway_connection *gateway_connection_new(struct service *, const struct gateway_order *,
						  int client, int server);
void gateway_connection_report(const struct gateway_connection *, int32_t stream, enum report_kind,
			       int status, const char *name, const char *text);
void gateway_connection_count(struct gateway_connection *, size_t sent, size_t received);
/* Returns the Proxy-Authorization for the connection's proxy, or NULL. */
const char *gateway_connection_proxy_login(const struct gateway_connection *);
const struct proxy *
gateway_connection_proxy(const struct gateway_connection *); /* It must have one. */
void gateway_connection_stop_sending(struct gateway_connection *);
/* Frees the connection. A broken one ends with a reset. */
void gateway_connection_close(struct gateway_connection *, bool broken);
/* Tells the supervisor and the client the reason, and closes it. `kind` is the alert's kind. */
void gateway_connection_refuse(struct gateway_connection *, int status, const char *kind,
			       const char *format, ...) PRINTF_LIKE(4, 5);

#endif
