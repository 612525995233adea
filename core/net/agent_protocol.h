/*
 * The jail's requests for the user's ssh-agent, in typed form. The gateway parses them, the
 * supervisor gives them their verdicts, and the broker builds new messages from their fields. So
 * the agent signs only what the verdict was about, whatever the gateway does.
 *
 * Each connection from the jail has its own channel between the gateway and the supervisor. A
 * request is answered by one byte. Unless the request failed, a file with the reply comes with it.
 */
#ifndef CORE_NET_AGENT_PROTOCOL_H
#define CORE_NET_AGENT_PROTOCOL_H

#include "core/net/ssh_wire.h"

#define AGENT_MESSAGE_BYTES_MAX (256 << 10)
#define AGENT_BIND_EXTENSION "session-bind@openssh.com"
#define LOGIN_SERVICE "ssh-connection"
#define LOGIN_METHOD "publickey"
#define LOGIN_METHOD_WITH_HOST_KEY "publickey-hostbound-v00@openssh.com"
#define LOGIN_MESSAGE 50 /* SSH_MSG_USERAUTH_REQUEST. */
#define SSHSIG_MAGIC "SSHSIG"

/* The numbers of the agent protocol's messages. */
enum agent_message {
	SSH_AGENT_FAILURE = 5,
	SSH_AGENT_SUCCESS = 6,
	SSH_AGENTC_REQUEST_IDENTITIES = 11,
	SSH_AGENT_IDENTITIES_ANSWER = 12,
	SSH_AGENTC_SIGN_REQUEST = 13,
	SSH_AGENT_SIGN_RESPONSE = 14,
	SSH_AGENTC_EXTENSION = 27,
};

enum agent_request_kind { AGENT_OTHER, AGENT_LIST, AGENT_LOGIN, AGENT_SIGN_DATA };

struct agent_blob {
	uint32_t length;
	unsigned char data[8192];
};

/* A server's signature of a session's id. It is empty if the client has sent none. */
struct agent_binding {
	struct agent_blob host_key, session_id, signature;
};

struct agent_request {
	enum agent_request_kind kind;
	char problem[256]; /* If it is not empty, the request is refused for this reason. */
	struct agent_binding binding;
	struct agent_blob key;
	uint32_t flags; /* They choose the hash of an RSA signature. */
	/* For a login. */
	uint32_t names_host_key; /* The signed data has the host key too. */
	char account[128], algorithm[128];
	/* For data, as `ssh-keygen -Y sign` asks. */
	char namespace[128], hash_name[16];
	struct agent_blob hash;
};

/* Call this on a request from the gateway before anything else. It is true for a zeroed one. */
bool agent_request_is_valid(const struct agent_request *);
struct ssh_bytes agent_blob_bytes(const struct agent_blob *);
/* Appends the data that a login or an SSHSIG request has signed. */
void agent_request_add_data(struct buffer *, const struct agent_request *);

#endif
