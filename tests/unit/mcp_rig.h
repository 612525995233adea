/* A gateway's service without a supervisor, for the MCP filter's unit tests and its fuzz target. */
#ifndef TESTS_UNIT_MCP_RIG_H
#define TESTS_UNIT_MCP_RIG_H

#include <fcntl.h>
#include <stdio.h>

#include "core/gateway/mcp/filter.h"
#include "core/gateway/service.h"
#include "core/net/mcp_protocol.h"
#include "core/util/channel.h"
#include "core/util/file.h"

struct mcp_rig {
	struct gateway_config config;
	struct service service;
	int supervisor; /* Its end of the channel. */
	struct buffer pieces;
};

static inline char *mcp_rig_read(const char *path)
{
	struct buffer text = { 0 };

	if (file_read(AT_FDCWD, path, &text, 1 << 20) < 0)
		abort();
	return buffer_take(&text);
}

static inline void mcp_rig_start(struct mcp_rig *rig)
{
	int ends[2];

	if (channel_open(ends) < 0 || file_set_nonblocking(ends[0]) < 0 ||
	    file_set_nonblocking(ends[1]) < 0)
		abort();
	rig->config.secret_rules = mcp_rig_read("profiles/rules/secrets.yaml");
	rig->config.injection_rules = mcp_rig_read("profiles/rules/injection.yaml");
	rig->supervisor = ends[1];
	service_init(&rig->service, &rig->config, NULL, event_base_new(), ends[0]);
}

/* Takes the next report, to free with schema_free, if there is one. */
static inline bool mcp_rig_receive(struct mcp_rig *rig, struct mcp_report *out, struct buffer *body)
{
	struct gateway_report piece;

	for (;;) {
		if (channel_receive(rig->supervisor, &piece, sizeof(piece), NULL, 0) > 0) {
			buffer_truncate(body, 0);
			if (mcp_report_receive(&rig->pieces, &piece, out, body))
				return true;
		} else if (rig->service.backlog.length) {
			event_base_loop(rig->service.loop, EVLOOP_NONBLOCK);
		} else {
			return false;
		}
	}
}

/* Allows the question if there is no reason to deny it. */
static inline void mcp_rig_decide(struct mcp_rig *rig, int64_t question, const char *denial)
{
	struct gateway_order order = { ORDER_MCP_VERDICT, .id = (uint64_t)question,
				       .status = denial ? HTTP_FORBIDDEN : 0 };

	snprintf(order.text, sizeof(order.text), "%s", denial ? denial : "");
	mcp_take_verdict(&rig->service, &order);
}

#endif
