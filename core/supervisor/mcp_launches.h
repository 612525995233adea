/* Recognises the exec of a configured MCP server, and puts the gateway between it and its client.
 */
#ifndef CORE_SUPERVISOR_MCP_LAUNCHES_H
#define CORE_SUPERVISOR_MCP_LAUNCHES_H

#include "core/net/mcp_servers.h"
#include "core/sandbox/sandbox.h"
#include "core/supervisor/gateway_process.h"

struct mcp_launch;
struct mcp_launches;

struct mcp_launches *mcp_launches_new(struct event_base *, const struct gateway *,
				      const struct mcp_server_list *);

/*
 * Call this before an allowed exec is recorded. *out is NULL if it starts no server. On failure the
 * exec must be refused.
 */
int mcp_launches_prepare(struct mcp_launches *, struct trap *, struct mcp_launch **out,
			 struct error *);
/* Takes over the launch, and gives it to the gateway as connection `seq`, unless that is -1. */
void mcp_launches_start(struct mcp_launches *, struct mcp_launch *, int64_t seq);

/*
 * A server can exit while the gateway still has its last output. This passes on the end of a
 * command once that output has been delivered, or after a few seconds.
 */
void mcp_launches_end_command(struct mcp_launches *, int command, int status,
			      void (*ended)(void *context, int command, int status), void *context);

/* Names the process that is the client of a connection, or returns NULL. */
const struct action *mcp_launches_client(const struct mcp_launches *, uint64_t id);
void mcp_launches_close(struct mcp_launches *, uint64_t id); /* Ignores an unknown id. */
void mcp_launches_close_all(struct mcp_launches *);

#endif
