#include "core/gateway/request_head.h"

#include "core/gateway/wire.h"

/* Real values need verified TLS, unless the user's own URL for the provider has none. */
static bool may_inject(const struct exchange *self)
{
	return self->is_tls || self->connection->plan.is_cleartext;
}

/* A placeholder keeps the name under which it became known, even if its login is renamed. */
static bool has_placeholder(const struct credential_list *list, const struct endpoint *server,
			    const char *target, const struct leak *leak)
{
	array_foreach(const struct credential, item, list->items, list->count)
		if (credential_covers(item, server, target) &&
		    (text_equal(item->name, leak->name) ||
		     text_equal(hash_bytes(item->placeholder, strlen(item->placeholder)).hex,
				leak->id.hex)))
			return true;
	return false;
}

bool request_head_replaces(const struct exchange *self, const struct leak *leak)
{
	const struct keyring *keyring = &self->connection->service->keyring;
	const struct endpoint *server = &self->connection->plan.allowed;
	const char *target = buffer_text(&self->request.line);

	return may_inject(self) && (has_placeholder(&keyring->credentials, server, target, leak) ||
				    has_placeholder(&keyring->tokens, server, target, leak));
}

void request_head_send(struct exchange *self, struct http_message *request)
{
	const struct gateway_connection *connection = self->connection;
	const struct keyring *keyring = &connection->service->keyring;
	const struct endpoint *server = &connection->plan.allowed;
	scoped_buffer url = { 0 };
	scoped_free char *target = xstrdup(request->line.data);

	if (may_inject(self)) {
		credential_inject(request, keyring, &keyring->credentials, server, &self->scrubber);
		credential_inject(request, keyring, &keyring->tokens, server, &self->scrubber);
		credential_inject_target(&target, &keyring->credentials, server);
	}
	/* A compressed response could be neither recorded nor scrubbed. */
	if (self->conversation || self->scrubber.real.count)
		http_set_header(request, "Accept-Encoding", "identity");
	if (self->scrubber.real.count)
		grpc_ask_for_identity(request);
	if (connection->plan.proxy) {
		http_set_header(request, "Proxy-Authorization",
				gateway_connection_proxy_login(connection));
		buffer_add_text(&url, "http://");
		endpoint_add(&url, &connection->plan.proxy_target);
	}
	buffer_add_text(&url, target);
	wire_send_request(&self->server, request, url.data);
}
