#include "core/supervisor/redial.h"

#include <stdio.h>

#include "core/supervisor/dial.h"
#include "core/util/file.h"

#define CARRIER_IDS (UINT64_C(1) << 62) /* No event has such a seq. */

void redial_answer(struct gateway *gateway, struct sandbox *sandbox,
		   const struct upstream_route *route, const struct gateway_report *report)
{
	static uint64_t count;
	struct gateway_order carry = { ORDER_FORWARD, .id = CARRIER_IDS + count++,
				       .plan = route->plan };
	struct gateway_order verdict = { ORDER_VERDICT, .id = report->id,
					 .stream = report->stream };
	scoped_fd int server = -1;
	int pair[2] = { -1, -1 };

	if (!route->plan.has_mcp || report->status <= CARRIES_NOTHING ||
	    report->status > CARRIES_TLS)
		return;
	carry.plan.carries = (enum carriage)report->status;
	/* The gateway waits for the connection to be made. */
	server = dial_address(route->plan.is_in_jail ? sandbox : NULL,
			      (const struct sockaddr *)&route->address);
	if (server < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) < 0 ||
	    gateway_send_connection(gateway, &carry, (int[]){ pair[0], server }) < 0) {
		verdict.status = HTTP_BAD_GATEWAY;
		snprintf(verdict.text, sizeof(verdict.text), "fumehood: cannot reach %s again: %s",
			 route->plan.allowed.host, strerror(errno));
	}
	gateway_send(gateway, &verdict, &pair[1], !verdict.status);
	close_fd(&pair[0]);
	close_fd(&pair[1]);
}
