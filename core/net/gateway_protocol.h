/*
 * The messages between the supervisor and fumehood-gateway.
 *
 * The executable starts as a zygote: a process that holds the configuration and the CA, and forks
 * the gateway itself on request. The supervisor can therefore replace a dead gateway without exec.
 * The supervisor sends orders to the gateway, and gets reports, which it does not trust.
 */
#ifndef CORE_NET_GATEWAY_PROTOCOL_H
#define CORE_NET_GATEWAY_PROTOCOL_H

#include "core/event/action.h"
#include "core/net/keyring.h"
#include "core/net/mcp_servers.h"
#include "core/policy/host.h"
#include "core/secrets/known_values.h"
#include "core/util/hash.h"
#include "core/util/program.h"

#define HTTP_UNAUTHORIZED 401
#define HTTP_FORBIDDEN 403
#define HTTP_BAD_GATEWAY 502
#define TARGET_LENGTH_MAX 8192
#define DNS_ANSWER_BYTES_MAX (16 << 10)
#define OPEN_STREAMS_MAX 256 /* On one HTTP/2 connection. */
/* A stream that the client has finished with may still be on its way to the server. */
#define STREAMS_MAX (2 * OPEN_STREAMS_MAX)

/* The descriptors that the executable starts with. The last two are in the jail's network. */
enum { GATEWAY_ZYGOTE_FD = PROGRAM_FIRST_FD, GATEWAY_DNS_FD, GATEWAY_ICMP_FD };

/* Each of these first kills the running gateway, if there is one. */
enum zygote_order {
	ZYGOTE_START,	/* Comes with the gateway's channel and a file with the gateway_config. */
	ZYGOTE_RESTART, /* Comes with the new gateway's channel. */
	ZYGOTE_KILL,
};

/* clang-format off */
#define GATEWAY_CONFIG_FIELDS(F) \
	F(TEXT, ca_name, .optional = true)	/* NULL if no TLS is inspected. */ \
	F(TEXT, trusted_pem, .optional = true)	/* The host's certificates. It is the payload's tail. */ \
	F(TEXTS, proxy_variables)		/* For each proxy, the name of its variable, */ \
	F(TEXTS, proxy_urls)			/* and its value or "". */ \
	F(TEXT, secret_rules) \
	F(TEXT, injection_rules) \
	F(JSON, fingerprints)			/* The result of fingerprints_export. */ \
	F(FLAG, records_text)			/* Every turn has its text, not only prompts. */

#define GATEWAY_SECRETS_FIELDS(F) \
	F(STRUCT(keyring), keyring)		/* It replaces the earlier one. */ \
	F(STRUCTS(known_value), values)	/* They are added to the known values. */
/* clang-format on */

SCHEMA_STRUCT(gateway_config, GATEWAY_CONFIG_FIELDS);
SCHEMA_STRUCT(gateway_secrets, GATEWAY_SECRETS_FIELDS);

/* The gateway is its own client on a connection that replaces one which a server has closed. */
enum carriage {
	CARRIES_NOTHING,
	CARRIES_BYTES,
	CARRIES_PROXY_REQUESTS, /* They go to an HTTP proxy without a tunnel. */
	CARRIES_TLS,		/* It adds the TLS. */
};

/* How the gateway handles a connection. */
struct connection_plan {
	struct endpoint allowed;
	bool opaque;	      /* It is to a forwarded or published port, and is not parsed. */
	bool inspect;	      /* The gateway terminates its TLS. */
	bool for_logins_only; /* It is inspected only because the assistant may sign in there. */
	bool http_only;	      /* Rules about requests apply, so other protocols are refused. */
	bool has_mcp;	      /* An MCP server is there, so each body is checked for a message. */
	bool is_mcp_alias;    /* The host is another name for that server, and gets no message. */
	bool is_in_jail;      /* That server listens in the jail. */
	enum carriage carries;
	bool is_cleartext; /* The host gets credentials and tokens even without TLS. */
	int proxy;	   /* One more than the index of the proxy that was dialled, or 0. */
	bool is_proxy_tls;
	struct endpoint proxy_target;
};

enum order_kind {
	/* Comes with the client's socket and the server's, and for an HTTPS proxy a socket pair. */
	ORDER_FORWARD,
	ORDER_REFUSE, /* Comes with the client's socket. */
	/* Answers a REPORT_LOOKUP with `address`, a file with the resolver's answer, or else
	   `status`. */
	ORDER_ANSWER,
	ORDER_NAME_CLIENT, /* Comes with a connection to the name server, from the port in `status`.
			    */
	/*
	 * Answers a REPORT_REQUEST or a REPORT_LEAK. A status refuses the request. If a socket
	 * comes with the order, the request goes there and not to the server.
	 */
	ORDER_VERDICT,
	/* Comes with a file with gateway_secrets, and perhaps a pipe to close once they apply. */
	ORDER_SECRETS,
	/* Comes with a client of the jail's ssh-agent, and its channel. See agent_protocol.h. */
	ORDER_SSH_AGENT,
	ORDER_MCP_VERDICT, /* See mcp_protocol.h. */
	/*
	 * Comes with four descriptors: from and to an MCP client, and from and to its server. `id`
	 * is the seq of the server's exec, and `mcp` names it.
	 */
	ORDER_MCP_STDIO,
	ORDER_DRAIN, /* The gateway sends what it has buffered, reports its traffic, and exits. */
};

/* The MCP server that a request is for, if it has a message. */
struct mcp_route {
	bool is_given;
	bool is_endpoint;		      /* The path is the one in the server's settings. */
	char server[MCP_SERVER_NAME_MAX + 1]; /* It is empty if that is not clear. */
	struct digest identity;
};

struct gateway_order {
	enum order_kind kind;
	uint32_t address; /* For an answer: in host byte order, or 0. */
	uint64_t id;	  /* Identifies the connection or the lookup. */
	int32_t stream;	  /* For a verdict: that of the report. */
	int status;	  /* The HTTP status of a refusal, whose reason is in `text`. */
	bool masks;	  /* The request goes on with the reported secret masked. */
	struct connection_plan plan;
	struct mcp_route mcp; /* For the verdict on a request. */
	char text[4096];
};

enum report_kind {
	REPORT_READY,	 /* The gateway is confined. `text` is the CA's certificate, as PEM. */
	REPORT_FAILED,	 /* The gateway could not start, and `text` says why. */
	REPORT_LOOKUP,	 /* The jail looked up `text`. `name` is that of a secret in it, if any. */
	REPORT_DATAGRAM, /* The jail sent UDP to the address in `id` and the port in `status`. */
	REPORT_TRAFFIC,
	REPORT_CLOSED,	/* The connection has closed, or only the stream if there is one. */
	REPORT_REQUEST, /* `name` is the method, `text` the target, and `status` question flags. */
	REPORT_LEAK,	/* `name` is the secret's name, `text` its hash, and `status` the flags. */
	/* Asks for a verdict with a new socket to the server. `status` is an enum carriage. */
	REPORT_REDIAL,
	REPORT_RESPONSE,
	REPORT_REJECTED,    /* The server did not accept the request's credentials. */
	REPORT_MISDIRECTED, /* The placeholder `name` went to a host that does not get its value. */
	REPORT_INJECTED,    /* The next request gets the real value of the credential `name`. */
	REPORT_TURN,  /* `name` is a call's tool, or the injection rule that a result matches. */
	REPORT_MCP,   /* A piece of an mcp_report. See mcp_protocol.h. */
	REPORT_ERROR, /* `text` says why something was refused. `name` is the alert's kind. */
};

enum question_flag {
	QUESTION_SECRET_TARGET = 1 << 0, /* The request's target contains a secret. */
	QUESTION_HAS_NEXT = 1 << 1,	 /* Another question follows before anything is sent. */
	QUESTION_UNMASKABLE = 1 << 2,	 /* The secret cannot be masked where it is. */
	QUESTION_FIRST_LEAK = 1 << 3,	 /* It is the first in its request or WebSocket message. */
	QUESTION_IN_HEAD = 1 << 4,	 /* The secret is in the URL or a header. */
	QUESTION_GRANT = 1 << 5,	 /* The request may ask for OAuth tokens. */
	QUESTION_TLS = 1 << 6,		 /* The request came over TLS. */
	QUESTION_TO_MODEL = 1 << 7,	 /* The request's path belongs to a model's API. */
	QUESTION_SPENDS_TOKEN = 1 << 8,	 /* It gets a registry's token, and is not a download. */
};

/* One turn of a conversation with a model. */
struct turn {
	enum turn_role role;
	uint64_t length, input_tokens, output_tokens;
	struct digest command; /* The hash of the shell command that a call asks for, or empty. */
};

struct dns_question {
	unsigned int type;
	int port;		/* The client's, in the jail. */
	bool has_secret_domain; /* Even the last two labels of the name have a secret. */
};

/* Returns "SRV", "TXT" or "MX", whose lookups leave the machine, or NULL for any other type. */
const char *lookup_type_name(unsigned int type);

struct gateway_report {
	enum report_kind kind;
	uint64_t id;
	uint64_t sent, received; /* Bytes since the last report. */
	int32_t stream;		 /* The HTTP/2 stream that the report is about, or 0. */
	int status;
	struct turn turn;
	struct dns_question question;
	char name[128];
	char text[TARGET_LENGTH_MAX + 1];
};

#endif
