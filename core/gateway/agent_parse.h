/* Parses the ssh-agent messages of one connection from the jail. It performs no I/O. */
#ifndef CORE_GATEWAY_AGENT_PARSE_H
#define CORE_GATEWAY_AGENT_PARSE_H

#include "core/net/agent_protocol.h"

/* What a connection has said so far. It starts zeroed. */
struct agent_parser {
	struct agent_binding binding; /* Its signature is not verified here. */
	bool is_forwarded;
};

enum agent_step {
	AGENT_STEP_SUCCEED, /* Answer with SSH_AGENT_SUCCESS. */
	AGENT_STEP_FAIL,    /* Answer with SSH_AGENT_FAILURE. Clients probe for such features. */
	AGENT_STEP_SUBMIT,  /* Pass the request, which is valid, to the supervisor. */
};

/* The message comes without its length. */
enum agent_step agent_parse(struct agent_parser *, struct ssh_bytes message,
			    struct agent_request *);

#endif
