#include "core/policy/port_mapping.h"

#include <string.h>

#include "core/util/text.h"

int port_mapping_parse(struct port_mapping *out, const char *text, struct error *err)
{
	const char *colon = strchr(text, ':');
	scoped_free char *first = xstrndup(text, strcspn(text, ":"));
	uint64_t host, jail;

	if (!text_number(first, UINT16_MAX, &host) || !host ||
	    !text_number(colon ? colon + 1 : text, UINT16_MAX, &jail) || !jail)
		return error_set(
			err,
			"'%s' is not PORT or HOST_PORT:JAIL_PORT, with numbers from 1 to 65535",
			text);
	*out = (struct port_mapping){ (int)jail, colon ? (int)host : 0 };
	return 0;
}

int port_mapping_wanted(struct port_mapping mapping)
{
	return mapping.host ?: mapping.jail;
}

char *port_mapping_describe(struct port_mapping mapping, int host_port)
{
	int wanted = port_mapping_wanted(mapping);

	if (host_port == wanted)
		return xasprintf("the jail's port %d is at localhost:%d", mapping.jail, host_port);
	return xasprintf("the jail's port %d is at localhost:%d; links and login callbacks to "
			 "localhost:%d do not reach it",
			 mapping.jail, host_port, wanted);
}
