/* What the supervisor and the gateway say to each other. The supervisor trusts none of it. */
#ifndef CORE_GATEWAY_MESSAGE_H
#define CORE_GATEWAY_MESSAGE_H

#include <stdint.h>

#include "core/event/action.h"
#include "core/policy/host.h"
#include "core/util/hash.h"

#define CREDENTIAL_LENGTH_MAX 4096
#define TARGET_LENGTH_MAX 8192

/* How a connection is to be carried. */
struct carry_plan {
	struct endpoint allowed;
	bool opaque; /* A forwarded or published port: nothing on it is read. */
	bool inspect;
	bool for_logins_only;	/* It is inspected only since the assistant may sign in there. */
	bool http_only;		/* Rules about requests apply, so nothing unreadable may pass. */
	uint32_t credentials;	/* A bit for each that this host gets. */
	bool is_cleartext;	/* It gets them, and tokens, without TLS too. */
	int proxy;		/* One more than the index of the proxy that was dialled, or 0. */
	struct endpoint beyond; /* What to ask that proxy for. */
};

enum order_kind {
	ORDER_CARRY,  /* Comes with the client's socket and the dialled one. */
	ORDER_REFUSE, /* Comes with the client's socket. */
	ORDER_ANSWER, /* To a REPORT_LOOKUP. */
	/* To a REPORT_REQUEST or REPORT_LEAK. A status refuses. A socket takes the server's place.
	 */
	ORDER_VERDICT,
	ORDER_DRAIN,
	ORDER_CREDENTIAL, /* A new value for the one whose index is `id`. */
	ORDER_TOKENS,	  /* Comes with a file that has the list for config_set_tokens. */
	ORDER_VALUES,	  /* The same for config_add_values, and a pipe to close after that. */
};

struct gateway_order {
	enum order_kind kind;
	uint32_t address; /* In host order, or 0 for no such name. */
	uint64_t id;
	int status; /* For a client that speaks HTTP. */
	bool masks; /* The request goes on with that secret masked. */
	struct carry_plan carry_plan;
	char text[CREDENTIAL_LENGTH_MAX + 1];
};

enum report_kind {
	REPORT_READY,
	REPORT_FAILED,
	REPORT_LOOKUP,	 /* Of the name in `text`. */
	REPORT_DATAGRAM, /* To the address in `id`, and the port in `status`. */
	REPORT_TRAFFIC,
	REPORT_CLOSED,
	/* The method is `name`, and the target `text`. The status has question flags. */
	REPORT_REQUEST,
	REPORT_LEAK, /* The same for the secret of that `name`, with its hash in `text`. */
	REPORT_RESPONSE,
	REPORT_STRAY,	/* The placeholder of that `name` went where it is not replaced. */
	REPORT_SWAPPED, /* The credential of that `name` goes with the next request. */
	/* Of a conversation. `name` is a call's tool, or what is suspicious in a result. */
	REPORT_TURN,
	/* Why the connection or request was refused, with an alert's kind in `name`. */
	REPORT_TROUBLE,
};

enum question_flag {
	QUESTION_SECRET_TARGET = 1 << 0,
	QUESTION_HAS_NEXT = 1 << 1,   /* Another follows before anything is sent. */
	QUESTION_UNMASKABLE = 1 << 2, /* The secret cannot be masked where it is. */
	QUESTION_FIRST_LEAK = 1 << 3, /* Of its request, or of its WebSocket message. */
	QUESTION_IN_HEAD = 1 << 4,    /* The secret is in the URL or a header. */
	QUESTION_GRANT = 1 << 5,      /* The request may ask for OAuth tokens. */
};

struct turn {
	enum turn_role role;
	uint64_t length, input_tokens, output_tokens;
	struct digest command; /* Of the shell command that a call asks for, or empty. */
};

struct gateway_report {
	enum report_kind kind;
	uint64_t id;
	uint64_t sent, received; /* Since the last report. */
	int status;
	struct turn turn;
	char name[128];
	char text[TARGET_LENGTH_MAX + 1];
};

#endif
