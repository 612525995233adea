#include "core/net/broker_protocol.h"

#include "core/util/channel.h"

#define BROKER_GONE "the broker has died; stop and resume the session to start it again"

int broker_send(int channel, const struct broker_request *request, const int *fds, size_t count,
		struct error *err)
{
	int ends[2], attached[1 + BROKER_FDS_MAX];

	if (channel_open(ends) < 0)
		return error_errno(err, "reach the broker");
	attached[0] = ends[1];
	for (size_t i = 0; i < count; i++)
		attached[1 + i] = fds[i];
	if (channel_send(channel, request, sizeof(*request), attached, 1 + count) < 0) {
		error_set(err, BROKER_GONE);
		close_fd(&ends[0]);
	}
	close(ends[1]);
	return ends[0];
}

int broker_receive(int socket, struct login_file_outcome *outcome, struct error *err)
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

/* clang-format off */
#define SCHEMA_OF_LOGINS struct login_sources, .type = SCHEMA_STRUCTS, .nested = login_source_schema

#define TEXT_MAP_FIELDS(F) \
	F(TEXTS, keys) \
	F(TEXTS, values)

/* It has only the members that the broker reads. */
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
	F(TEXTS, ssh_agents) \
	F(TEXT, certificates) \
	F(TEXTS, cleartext) \
	F(STRUCT(approver_config), approver) \
	F(LOGINS, logins)

static SCHEMA_DEFINE(text_map, TEXT_MAP_FIELDS)
static SCHEMA_DEFINE(login_source, LOGIN_SOURCE_FIELDS)
SCHEMA_DEFINE(approver_config, APPROVER_CONFIG_FIELDS)
SCHEMA_DEFINE(broker_config, BROKER_CONFIG_FIELDS)
