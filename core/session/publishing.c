#include "core/session/publishing.h"

#include "core/session/client.h"

char *publishing_start(const struct session *session, struct port_mapping mapping,
		       struct error *err)
{
	const struct ipc_request request = { REQUEST_PUBLISH,
					     .publish = { mapping.jail, mapping.host } };
	scoped_ipc_reply reply = { 0 };

	if (client_request(session, &request, &reply, err) < 0)
		return NULL;
	return port_mapping_describe(mapping, reply.host_port ?: mapping.jail);
}

int publishing_stop(const struct session *session, struct port_mapping mapping, struct error *err)
{
	const struct ipc_request request = { REQUEST_UNPUBLISH,
					     .unpublish = { mapping.jail, mapping.host } };

	return client_request(session, &request, NULL, err);
}
