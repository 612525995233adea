#include "core/net/agent_protocol.h"

#include <string.h>

/* These texts are shown in prompts, and only a sentence may have spaces. */
static bool is_plain(const char *text, size_t size, char lowest)
{
	size_t length = strnlen(text, size);

	for (size_t i = 0; i < length; i++)
		if (text[i] < lowest || text[i] > '~')
			return false;
	return length < size;
}

bool agent_request_is_valid(const struct agent_request *request)
{
	const struct agent_binding *binding = &request->binding;
	const struct agent_blob *const blobs[] = { &binding->host_key, &binding->session_id,
						   &binding->signature, &request->key,
						   &request->hash };

	for (size_t i = 0; i < ARRAY_SIZE(blobs); i++)
		if (blobs[i]->length > sizeof(blobs[i]->data))
			return false;
	return (unsigned int)request->kind <= AGENT_SIGN_DATA &&
	       is_plain(request->problem, sizeof(request->problem), ' ') &&
	       is_plain(request->account, sizeof(request->account), '!') &&
	       is_plain(request->algorithm, sizeof(request->algorithm), '!') &&
	       is_plain(request->namespace, sizeof(request->namespace), '!') &&
	       is_plain(request->hash_name, sizeof(request->hash_name), '!');
}

struct ssh_bytes agent_blob_bytes(const struct agent_blob *blob)
{
	return (struct ssh_bytes){ blob->data, .length = blob->length };
}

void agent_request_add_data(struct buffer *out, const struct agent_request *request)
{
	if (request->kind == AGENT_SIGN_DATA) {
		buffer_add_text(out, SSHSIG_MAGIC);
		ssh_add_text(out, request->namespace);
		ssh_add_text(out, ""); /* A reserved field. */
		ssh_add_text(out, request->hash_name);
		ssh_add_string(out, agent_blob_bytes(&request->hash));
		return;
	}
	ssh_add_string(out, agent_blob_bytes(&request->binding.session_id));
	buffer_add_byte(out, LOGIN_MESSAGE);
	ssh_add_text(out, request->account);
	ssh_add_text(out, LOGIN_SERVICE);
	ssh_add_text(out, request->names_host_key ? LOGIN_METHOD_WITH_HOST_KEY : LOGIN_METHOD);
	buffer_add_byte(out, true); /* A signature follows. */
	ssh_add_text(out, request->algorithm);
	ssh_add_string(out, agent_blob_bytes(&request->key));
	if (request->names_host_key)
		ssh_add_string(out, agent_blob_bytes(&request->binding.host_key));
}
