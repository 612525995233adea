/* The broker as a client of the user's ssh-agents. It can list keys and have data signed. */
#ifndef CORE_BROKER_SSH_AGENT_H
#define CORE_BROKER_SSH_AGENT_H

#include "core/net/agent_protocol.h"
#include "core/util/text.h"

/*
 * Appends the reply for the jail, without its length. A list has the keys of all the agents, and a
 * signature comes from the first that has the key. It waits for as long as the agent does, as for a
 * touch of a hardware key, or until `cancel` is readable.
 */
int ssh_agent_ask(struct buffer *reply, const struct strlist *sockets, const struct agent_request *,
		  int cancel, struct error *);

#endif
