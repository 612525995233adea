/* What the supervisor and the gateway say to each other. The supervisor trusts none of it. */
#ifndef CORE_GATEWAY_MESSAGE_H
#define CORE_GATEWAY_MESSAGE_H

#include <stdint.h>

#include "core/policy/host.h"

enum order_kind {
	ORDER_RELAY,  /* Comes with the client's socket and the dialled one. */
	ORDER_REFUSE, /* Comes with the client's socket. */
	ORDER_ANSWER, /* To a REPORT_LOOKUP. */
};

struct gateway_order {
	enum order_kind kind;
	uint32_t address; /* In host order, or 0 for no such name. */
	uint64_t id;
	int status; /* For a client that speaks HTTP. */
	char text[1024];
};

enum report_kind { REPORT_READY, REPORT_FAILED, REPORT_LOOKUP, REPORT_TRAFFIC, REPORT_CLOSED };

struct gateway_report {
	enum report_kind kind;
	uint64_t id;
	uint64_t sent, received; /* Since the last report. */
	char text[HOST_MAX + 3];
};

#endif
