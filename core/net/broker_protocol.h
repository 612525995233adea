/*
 * The requests that fumehood-broker takes, and the calls that make them. Each request brings its
 * own socket for the reply, so several threads or processes can share the broker's channel.
 */
#ifndef CORE_NET_BROKER_PROTOCOL_H
#define CORE_NET_BROKER_PROTOCOL_H

#include <sys/socket.h>

#include "core/net/gateway_protocol.h"
#include "core/policy/gateway_keys.h"

#define VAULT_DIRECTORY "logins" /* In the state directory. */
#define VAULT_FILE "tokens.json"
#define BROKER_CONTENT_BYTES_MAX (64 << 20)
#define BROKER_FDS_MAX 3 /* Of one request, besides its reply socket. */

/* The descriptors that the executable starts with. It exits when the channel is closed. */
enum { BROKER_CHANNEL_FD = PROGRAM_FIRST_FD, BROKER_CONFIG_FD, BROKER_VAULT_FD };

/* clang-format off */
#define APPROVER_CONFIG_FIELDS(F) \
	F(TEXT, command, .optional = true) \
	F(NUMBER, timeout_s) /* 0 is no limit. */ \
	F(TEXTS, exposed)    /* The real paths of the directories that the jail's work can reach. */
/* clang-format on */
SCHEMA_STRUCT(approver_config, APPROVER_CONFIG_FIELDS);

/*
 * The configuration is fixed when the broker starts. A request names a command or a file only by
 * its index here, so whoever holds the channel cannot choose what the broker runs or reads.
 */
struct broker_config {
	const char *home;
	struct credential_source_list credentials;
	struct login_sources logins;
	struct strlist ssh_agents; /* The paths of their sockets. */
	const char *certificates;  /* Trusted besides those of ca_bundle_read(). */
	struct strlist cleartext;  /* Each HOST:PORT that the user's settings give with http://. */
	struct approver_config approver;
};

const struct schema *broker_config_schema(void);

/* A request's descriptors are the reply socket, and then those that are listed here. */
enum broker_request_kind {
	BROKER_FETCH, /* Runs the command of credential `index`, or reads its file. */
	/* Comes with a keyring that has the run's credentials. The reply is one with the stored
	   tokens. */
	BROKER_LIST_TOKENS,
	/* Comes with the same, and with the old and new content of the file of login `index`. */
	BROKER_REDACT,
	/*
	 * Comes with a socket, on which an HTTP request for a token endpoint arrives. The first
	 * reply accepts it, and a second says that the new tokens are stored. The response is held
	 * back until the reply socket is closed, so that the gateway can learn the new placeholders
	 * first.
	 */
	BROKER_CALL,
	/* Comes with a struct agent_request, and lines that guess at its server's name. The reply
	   is a sign_action. */
	BROKER_SSH_IDENTIFY,
	/* Comes with a struct agent_request. The reply is the agent's. Closing the socket cancels
	   it. */
	BROKER_SSH_AGENT,
	/* Comes with a prompt. The reply is the approver's output. Closing the socket kills it. */
	BROKER_APPROVE,
};

/* The route that the supervisor chose for the jail's connection. */
struct upstream_route {
	struct connection_plan plan;
	struct sockaddr_storage address; /* The server's or the proxy's. */
};

struct broker_request {
	enum broker_request_kind kind;
	size_t index;
	int64_t seen; /* For a call: the session already has what was refreshed before this time. */
	bool by_assistant; /* For a call: the assistant's own process makes it. */
	bool is_cleartext; /* For a call: it goes on without TLS, as it came. */
	struct upstream_route route;
};

/* clang-format off */
#define LOGIN_FILE_OUTCOME_FIELDS(F) \
	F(FLAG, changes_vault) \
	F(FLAG, has_unnamed)	/* A new secret has no host, so its placeholder would not work. */ \
	F(FLAG, is_void)	/* The file has only the placeholder of a variable that is not set. */
/* clang-format on */

/* Its schema is in helper_protocol.c, because only the workspace helper gets it as JSON. */
SCHEMA_STRUCT(login_file_outcome, LOGIN_FILE_OUTCOME_FIELDS);

/* A reply that has not failed comes with a file that has its content. */
struct broker_reply {
	bool has_failed;
	struct login_file_outcome outcome;
	struct error error;
};

/* Attaches `count` descriptors. Returns the reply socket, or -1. */
int broker_send(int channel, const struct broker_request *, const int *fds, size_t count,
		struct error *);
/* Returns the file with the reply's content, or -1. The socket may be a failed send's -1. */
int broker_receive(int socket, struct login_file_outcome *, struct error *);

#endif
