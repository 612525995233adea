/* A known_hosts file, and then the messages of one connection to the jail's ssh-agent. */
#include "core/broker/known_hosts.h"
#include "core/gateway/agent_parse.h"
#include "tests/fuzz/support.h"

void fuzz_set_up(void)
{
}

/* The broker's part, which here goes on even if the signature is wrong. */
static void identify(const struct agent_binding *binding, const char *known_hosts)
{
	const struct strlist guesses = { (char *[]){ "a.org:22", "b.org:2222" }, 2 };
	scoped_strlist names = { 0 };
	struct ssh_key key;

	free(ssh_key_fingerprint(agent_blob_bytes(&binding->host_key)));
	if (!ssh_key_parse(&key, agent_blob_bytes(&binding->host_key)))
		return;
	ssh_key_verify(&key, agent_blob_bytes(&binding->session_id),
		       agent_blob_bytes(&binding->signature));
	known_hosts_find(&names, known_hosts, &(struct host_query){ &key, &guesses, 1 }, &ignored);
}

/* The agent may be asked to sign only data that the client sent, and a login only with a binding.
 */
static void check_request(const struct agent_request *request, struct ssh_bytes message)
{
	scoped_buffer data = { 0 };

	require(agent_request_is_valid(request));
	if (*request->problem || request->kind == AGENT_LIST)
		return;
	require(request->kind == AGENT_SIGN_DATA ||
		(request->kind == AGENT_LOGIN && request->binding.session_id.length));
	agent_request_add_data(&data, request);
	require(memmem(message.data, message.length, data.data, data.length));
}

void fuzz_one(struct bytes input)
{
	scoped_free char *known_hosts = bytes_copy(take_part(&input));
	struct ssh_bytes rest = { (const unsigned char *)input.data, .length = input.length };
	struct agent_parser parser = { 0 };
	struct agent_request request;

	while (rest.length) {
		const struct ssh_bytes message = ssh_take_string(&rest);
		const enum agent_step step = agent_parse(&parser, message, &request);

		if (step == AGENT_STEP_SUCCEED)
			identify(&parser.binding, known_hosts);
		else if (step == AGENT_STEP_SUBMIT)
			check_request(&request, message);
	}
}
