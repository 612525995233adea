/* Works out which key and which server a request for the ssh-agent is about, from the host's files.
 */
#ifndef CORE_BROKER_SSH_IDENTIFY_H
#define CORE_BROKER_SSH_IDENTIFY_H

#include "core/event/action.h"
#include "core/net/agent_protocol.h"

/*
 * Fills in the keys and hosts of `out`, which then owns them. Fails for a login without a binding,
 * and for a binding that its host key did not sign. For `guesses`, see known_hosts.h.
 */
int ssh_identify(struct sign_action *out, const struct agent_request *, const char *home,
		 const struct strlist *guesses, struct error *);

#endif
