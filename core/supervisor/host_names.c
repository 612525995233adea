#include "core/supervisor/host_names.h"

#include <stdio.h>

#include "core/sandbox/loopback.h"

/* The second address of the usual range is the jail's own. */
static uint32_t first_address(const struct host_names *names)
{
	return names->range ? names->range + 2 : JAIL_ADDRESS + 1;
}

uint32_t host_names_assign(struct host_names *names, const char *host, bool *is_new)
{
	uint32_t *address = table_get(&names->addresses, host);

	*is_new = false;
	if (text_equal(host, "localhost") || text_ends(host, ".localhost"))
		return INADDR_LOOPBACK;
	if (!address && names->hosts.count < NAMES_MAX) {
		address = xcalloc(1, sizeof(*address));
		*address = first_address(names) + (uint32_t)names->hosts.count;
		table_put(&names->addresses, host, address);
		strlist_add(&names->hosts, host);
		*is_new = true;
	}
	return address ? *address : 0;
}

void host_names_lookup(const struct host_names *names, const struct in6_addr *address,
		       char out[HOST_MAX + 1])
{
	uint32_t index = address_ipv4(address) - first_address(names);

	if (IN6_IS_ADDR_V4MAPPED(address) && index < names->hosts.count)
		snprintf(out, HOST_MAX + 1, "%s", names->hosts.items[index]);
	else
		address_format(out, address);
}

void host_names_free(struct host_names *names)
{
	strlist_free(&names->hosts);
	table_free(&names->addresses, free);
}
