#include "core/net/broker_protocol.h"

#include "core/ipc/payload.h"
#include "core/util/channel.h"
#include "core/util/file.h"

#define BROKER_GONE "the broker has died; stop and resume the session to start it again"

/* clang-format off */
#define SCHEMA_OF_LOGINS struct login_sources, .type = SCHEMA_STRUCTS, .nested = login_source_schema

#define TEXT_MAP_FIELDS(F) \
	F(TEXTS, keys) \
	F(TEXTS, values)

/* These two have only the members that the broker reads. */
#define CREDENTIAL_SOURCE_FIELDS(F) \
	F(TEXT, file, .optional = true) \
	F(TEXT, command, .optional = true)

#define LOGIN_SOURCE_FIELDS(F) \
	F(TEXT, name, .optional = true) \
	F(TEXT, file, .optional = true) \
	F(TEXT, each, .optional = true) \
	F(TEXT, variable, .optional = true) \
	F(TEXTS, hosts) \
	F(TEXTS, endpoints) \
	F(TEXTS, urls) \
	F(STRUCT(text_map), fields) \
	F(STRUCT(text_map), when)

#define BROKER_CONFIG_FIELDS(F) \
	F(TEXT, home) \
	F(STRUCTS(credential_source), credentials) \
	F(LOGINS, logins)

static SCHEMA_DEFINE(text_map, TEXT_MAP_FIELDS)
static SCHEMA_DEFINE(credential_source, CREDENTIAL_SOURCE_FIELDS)
static SCHEMA_DEFINE(login_source, LOGIN_SOURCE_FIELDS)
SCHEMA_DEFINE(broker_config, BROKER_CONFIG_FIELDS)

int broker_start(const struct broker_config *config, int vault_dir, struct error *err)
/* clang-format on */
{
	scoped_fd int file = payload_write(broker_config_schema(), config);
	int ends[2];

	if (file < 0 || channel_open(ends) < 0)
		return error_errno(err, "open a channel to the broker");
	if (program_start("fumehood-broker", (int[]){ ends[1], file, vault_dir }, 3, environ, err) <
	    0)
		close_fd(&ends[0]);
	close(ends[1]);
	return ends[0];
}

/* Returns the reply socket, or -1. `first` and `second` are descriptors to attach, or -1. */
static int send_request(int channel, const struct broker_request *request, int first, int second,
			struct error *err)
{
	int ends[2];

	if (channel_open(ends) < 0)
		return error_errno(err, "reach the broker");
	if (channel_send(channel, request, sizeof(*request), (int[]){ ends[1], first, second },
			 1U + (first >= 0) + (second >= 0)) < 0) {
		error_set(err, BROKER_GONE);
		close_fd(&ends[0]);
	}
	close(ends[1]);
	return ends[0];
}

/* Returns the file with the reply's content, or -1. The socket may be a failed send's -1. */
static int receive_reply(int socket, struct login_file_outcome *outcome, struct error *err)
{
	struct broker_reply reply;
	scoped_fd int content = -1;

	if (socket < 0)
		return -1;
	if (channel_receive(socket, &reply, sizeof(reply), &content, 1) <= 0)
		return error_set(err, "the broker did not reply");
	if (reply.has_failed || content < 0)
		return error_set(err, "%.*s", (int)sizeof(reply.error.message) - 1,
				 reply.error.message);
	if (outcome)
		*outcome = reply.outcome;
	return take_fd(&content);
}

static int receive_content(int socket, struct buffer *content, struct login_file_outcome *outcome,
			   struct error *err)
{
	scoped_fd int file = receive_reply(socket, outcome, err);

	if (file < 0)
		return -1;
	buffer_truncate(content, 0);
	return file_read_all(file, content, BROKER_CONTENT_BYTES_MAX) < 0
		       ? error_errno(err, "read the broker's reply")
		       : 0;
}

int broker_start_fetch(int channel, size_t index, struct error *err)
{
	return send_request(channel, &(struct broker_request){ BROKER_FETCH, .index = index }, -1,
			    -1, err);
}

int broker_finish_fetch(int reply_socket, struct buffer *value, struct error *err)
{
	return receive_content(reply_socket, value, NULL, err);
}

int broker_set_credentials(int channel, const struct keyring *keyring, struct error *err)
{
	const struct broker_request request = { .kind = BROKER_SET_CREDENTIALS };
	scoped_fd int file = payload_write(keyring_schema(), keyring);
	scoped_fd int socket = send_request(channel, &request, file, -1, err);
	scoped_fd int content = receive_reply(socket, NULL, err);

	return content < 0 ? -1 : 0;
}

int broker_list_tokens(int channel, struct keyring *keyring, struct error *err)
{
	const struct broker_request request = { .kind = BROKER_LIST_TOKENS };
	const struct login_token_list old = keyring->tokens;
	scoped_fd int socket = send_request(channel, &request, -1, -1, err);
	scoped_fd int content = receive_reply(socket, NULL, err);
	scoped(keyring_free) struct keyring listed = { 0 };

	if (content < 0)
		return -1;
	if (payload_read(keyring_schema(), &listed, content) < 0)
		return error_errno(err, "read the broker's reply");
	for (size_t i = 0; i < listed.tokens.count; i++)
		if (listed.tokens.items[i].credential >= (int)keyring->credentials.count)
			return error_set(err, "the broker listed a credential that does not exist");
	keyring->tokens = listed.tokens;
	listed.tokens = old;
	return 0;
}

int broker_redact(int channel, size_t login_index, const struct buffer *before,
		  struct buffer *content, struct login_file_outcome *outcome, struct error *err)
{
	const struct broker_request request = { BROKER_REDACT, .index = login_index };
	scoped_fd int old = file_from_bytes(buffer_text(before), before->length);
	scoped_fd int new = file_from_bytes(buffer_text(content), content->length);
	scoped_fd int socket = send_request(channel, &request, old, new, err);

	return receive_content(socket, content, outcome, err);
}

int broker_call(int channel, const struct upstream_route *route, int64_t seen, int client,
		struct error *err)
{
	const struct broker_request request = { BROKER_CALL, .seen = seen, .route = *route };
	scoped_fd int socket = send_request(channel, &request, client, -1, err);
	scoped_fd int content = receive_reply(socket, NULL, err);

	return content < 0 ? -1 : take_fd(&socket);
}
