#include "core/broker/ssh_agent.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "core/util/file.h"

struct agent {
	const char *path;
	int fd, cancel;
	struct buffer reply; /* The latest. */
};

static void agent_close(struct agent *agent)
{
	close_fd(&agent->fd);
	buffer_free(&agent->reply);
}

static int agent_connect(struct agent *agent)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	close_fd(&agent->fd);
	errno = ENAMETOOLONG;
	if (strlen(agent->path) >= sizeof(address.sun_path))
		return -1;
	memcpy(address.sun_path, agent->path, strlen(agent->path));
	agent->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return agent->fd < 0 ? -1
			     : connect(agent->fd, (struct sockaddr *)&address, sizeof(address));
}

static int read_exactly(struct agent *agent, size_t length)
{
	buffer_truncate(&agent->reply, 0);
	while (agent->reply.length < length) {
		struct pollfd ready[] = { { agent->fd, POLLIN, 0 }, { agent->cancel, POLLIN, 0 } };
		size_t missing = length - agent->reply.length;
		ssize_t got = 0;

		if (TEMP_FAILURE_RETRY(poll(ready, ARRAY_SIZE(ready), -1)) > 0 && !ready[1].revents)
			got = read(agent->fd, buffer_reserve(&agent->reply, missing), missing);
		errno = ECONNRESET;
		if (got <= 0)
			return -1;
		buffer_commit(&agent->reply, (size_t)got);
	}
	return 0;
}

/* Returns the type of the reply, or -1 with errno set. */
static int exchange(struct agent *agent, const struct buffer *message)
{
	scoped_buffer framed = { 0 };
	struct ssh_bytes header;
	uint64_t length;

	ssh_add_string(&framed, ssh_bytes_of(message));
	if (file_write_all(agent->fd, framed.data, framed.length) < 0 ||
	    read_exactly(agent, sizeof(uint32_t)) < 0)
		return -1;
	header = ssh_bytes_of(&agent->reply);
	length = ssh_take_number(&header, sizeof(uint32_t));
	errno = EBADMSG;
	if (!length || length > AGENT_MESSAGE_BYTES_MAX || read_exactly(agent, length) < 0)
		return -1;
	return (unsigned char)*buffer_text(&agent->reply);
}

/*
 * The agent needs the binding for keys that are limited to some destinations. One that does not
 * know the extension refuses it or hangs up, and is then used without.
 */
static int agent_open(struct agent *agent, const struct agent_binding *binding)
{
	scoped_buffer message = { 0 };

	if (agent_connect(agent) < 0)
		return -1;
	if (!binding->host_key.length)
		return 0;
	buffer_add_byte(&message, SSH_AGENTC_EXTENSION);
	ssh_add_text(&message, AGENT_BIND_EXTENSION);
	ssh_add_string(&message, agent_blob_bytes(&binding->host_key));
	ssh_add_string(&message, agent_blob_bytes(&binding->session_id));
	ssh_add_string(&message, agent_blob_bytes(&binding->signature));
	buffer_add_byte(&message, false); /* It is not for forwarding. */
	return exchange(agent, &message) == SSH_AGENT_SUCCESS ? 0 : agent_connect(agent);
}

/* Sets `keys` to pairs of a key and a comment, which last until the agent's next reply. */
static int list_keys(struct agent *agent, const struct agent_binding *binding,
		     struct ssh_bytes *keys, struct error *err)
{
	scoped_buffer message = { 0 };
	int type;

	buffer_add_byte(&message, SSH_AGENTC_REQUEST_IDENTITIES);
	type = agent_open(agent, binding) < 0 ? -1 : exchange(agent, &message);
	if (type < 0) {
		error_errno(err, "reach your ssh-agent at %s", agent->path);
		return error_hint(err, "start it again, then stop and resume the session");
	}
	if (type != SSH_AGENT_IDENTITIES_ANSWER)
		return error_set(err,
				 "your ssh-agent did not list its keys; unlock it on the host");
	*keys = ssh_bytes_of(&agent->reply);
	ssh_take_bytes(keys, 1 + sizeof(uint32_t));
	return 0;
}

static int sign(struct buffer *reply, struct agent *agent, const struct agent_request *request,
		struct error *err)
{
	scoped_buffer message = { 0 }, data = { 0 };

	agent_request_add_data(&data, request);
	buffer_add_byte(&message, SSH_AGENTC_SIGN_REQUEST);
	ssh_add_string(&message, agent_blob_bytes(&request->key));
	ssh_add_string(&message, ssh_bytes_of(&data));
	ssh_add_uint32(&message, request->flags);
	if (exchange(agent, &message) != SSH_AGENT_SIGN_RESPONSE)
		return error_set(err, "your ssh-agent refused to sign; the key may need a "
				      "confirmation or a touch, or be limited to other uses");
	buffer_add(reply, agent->reply.data, agent->reply.length);
	return 0;
}

int ssh_agent_ask(struct buffer *reply, const struct strlist *sockets,
		  const struct agent_request *request, int cancel, struct error *err)
{
	scoped_buffer all = { 0 };
	uint32_t count = 0;
	bool has_listed = false;

	error_describe(err, 0, "there is no ssh-agent");
	for (size_t i = 0; i < sockets->count; i++) {
		scoped(agent_close) struct agent agent = { sockets->items[i], -1,
							   .cancel = cancel };
		struct ssh_bytes keys = { 0 };

		has_listed |= list_keys(&agent, &request->binding, &keys, err) == 0;
		while (keys.length) {
			const struct ssh_bytes key = ssh_take_string(&keys);
			const struct ssh_bytes comment = ssh_take_string(&keys);

			if (keys.has_failed ||
			    memmem(buffer_text(&all), all.length, key.data, key.length))
				continue;
			if (request->kind != AGENT_LIST &&
			    ssh_bytes_equal(key, agent_blob_bytes(&request->key)))
				return sign(reply, &agent, request, err);
			ssh_add_string(&all, key);
			ssh_add_string(&all, comment);
			count++;
		}
	}
	if (!has_listed)
		return -1;
	if (request->kind != AGENT_LIST)
		return error_set(
			err, "your ssh-agent does not have that key; run 'ssh-add' on the host");
	buffer_add_byte(reply, SSH_AGENT_IDENTITIES_ANSWER);
	ssh_add_uint32(reply, count);
	buffer_add(reply, buffer_text(&all), all.length);
	return 0;
}
