#include "core/gateway/agent_parse.h"

#include <stdio.h>
#include <string.h>

#define SESSION_ID_BYTES_MIN 16
#define SESSION_ID_BYTES_MAX 128
#define RSA_FLAGS 6 /* SSH_AGENT_RSA_SHA2_256 and SSH_AGENT_RSA_SHA2_512. */
#define MALFORMED "the request is malformed"

static void take_blob(struct agent_blob *out, struct ssh_bytes *from)
{
	const struct ssh_bytes bytes = ssh_take_string(from);

	from->has_failed |= !bytes.length || bytes.length > sizeof(out->data);
	out->length = from->has_failed ? 0 : (uint32_t)bytes.length;
	memcpy(out->data, bytes.data, out->length);
}

static void take_word(char *out, size_t size, struct ssh_bytes *from)
{
	const struct ssh_bytes bytes = ssh_take_string(from);

	from->has_failed |= !bytes.length || bytes.length >= size;
	for (size_t i = 0; i < bytes.length; i++)
		from->has_failed |= bytes.data[i] <= ' ' || bytes.data[i] > '~';
	if (!from->has_failed)
		memcpy(out, bytes.data, bytes.length);
}

static const char *parse_sshsig(struct agent_request *request, struct ssh_bytes data)
{
	request->kind = AGENT_SIGN_DATA;
	take_word(request->namespace, sizeof(request->namespace), &data);
	ssh_take_string(&data);
	take_word(request->hash_name, sizeof(request->hash_name), &data);
	take_blob(&request->hash, &data);
	return ssh_is_finished(&data) ? NULL : MALFORMED;
}

static const char *parse_login(struct agent_request *request, struct ssh_bytes data)
{
	ssh_take_string(&data);
	if (ssh_take_number(&data, 1) != LOGIN_MESSAGE)
		return "the data is neither a login nor a signature for git";
	request->kind = AGENT_LOGIN;
	take_word(request->account, sizeof(request->account), &data);
	if (data.has_failed)
		return "the account's name is not one word of plain ASCII";
	ssh_take_string(&data);
	request->names_host_key = ssh_bytes_are(ssh_take_string(&data), LOGIN_METHOD_WITH_HOST_KEY);
	ssh_take_number(&data, 1);
	take_word(request->algorithm, sizeof(request->algorithm), &data);
	if (!request->binding.host_key.length)
		return "the client did not prove which server it is talking to; use OpenSSH 8.9 or "
		       "later";
	return data.has_failed ? MALFORMED : NULL;
}

/* The fields that are skipped above are checked by building the data again from the others. */
static const char *parse_sign(struct agent_request *request, struct ssh_bytes message)
{
	scoped_buffer rebuilt = { 0 };
	struct ssh_bytes data, rest;
	const char *problem;

	take_blob(&request->key, &message);
	rest = data = ssh_take_string(&message);
	request->flags = (uint32_t)ssh_take_number(&message, sizeof(uint32_t)) & RSA_FLAGS;
	if (!ssh_is_finished(&message))
		return MALFORMED;
	problem = ssh_bytes_are(ssh_take_bytes(&rest, strlen(SSHSIG_MAGIC)), SSHSIG_MAGIC)
			  ? parse_sshsig(request, rest)
			  : parse_login(request, data);
	if (problem)
		return problem;
	agent_request_add_data(&rebuilt, request);
	if (ssh_bytes_equal(ssh_bytes_of(&rebuilt), data))
		return NULL;
	return request->kind == AGENT_LOGIN ? "the login is not for the session and host key that "
					      "the connection is bound to"
					    : MALFORMED;
}

/* A second binding comes from a client on the server, through a forwarded agent. */
static enum agent_step parse_extension(struct agent_parser *parser, struct ssh_bytes message)
{
	struct agent_binding binding = { 0 };
	bool is_forwarding;

	if (!ssh_bytes_are(ssh_take_string(&message), AGENT_BIND_EXTENSION))
		return AGENT_STEP_FAIL;
	take_blob(&binding.host_key, &message);
	take_blob(&binding.session_id, &message);
	take_blob(&binding.signature, &message);
	is_forwarding = ssh_take_number(&message, 1);
	if (!ssh_is_finished(&message) || binding.session_id.length < SESSION_ID_BYTES_MIN ||
	    binding.session_id.length > SESSION_ID_BYTES_MAX)
		return AGENT_STEP_FAIL;
	parser->is_forwarded |= is_forwarding || parser->binding.host_key.length;
	parser->binding = binding;
	return AGENT_STEP_SUCCEED;
}

enum agent_step agent_parse(struct agent_parser *parser, struct ssh_bytes message,
			    struct agent_request *request)
{
	const uint64_t type = ssh_take_number(&message, 1);
	const char *problem = NULL;

	*request = (struct agent_request){ .binding = parser->binding };
	if (type == SSH_AGENTC_EXTENSION)
		return parse_extension(parser, message);
	if (parser->is_forwarded)
		problem = "the request came through agent forwarding, which never leaves the jail; "
			  "use ProxyJump";
	else if (type == SSH_AGENTC_SIGN_REQUEST)
		problem = parse_sign(request, message);
	else if (type == SSH_AGENTC_REQUEST_IDENTITIES)
		request->kind = AGENT_LIST;
	else
		problem = "the jail can only list keys and ask for signatures; add, remove and "
			  "lock keys on the host";
	snprintf(request->problem, sizeof(request->problem), "%s", problem ?: "");
	return AGENT_STEP_SUBMIT;
}
