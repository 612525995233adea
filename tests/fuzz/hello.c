/* A byte of options, and then how a connection begins: parts from client and server in turns. */
#include "core/gateway/protocol_sniff.h"
#include "core/gateway/tls.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/support.h"

static struct rig rig;

void fuzz_set_up(void)
{
	rig_set_up(&rig);
	rig.service.ca = ca_new("fuzz", &ignored);
	require(rig.service.ca);
}

void fuzz_one(struct bytes input)
{
	const unsigned int options = take_byte(&input);
	const struct connection_plan plan = {
		.allowed = { "a.org", options & 1 ? 5432 : 443 },
		.inspect = options & 2,
		.http_only = options & 4,
		.proxy = options & 8 ? 1 : 0,
		.proxy_target = { "a.org", 443 },
	};
	char name[HOST_MAX + 2];

	tls_read_hello(&rig.service, input.data, input.length, name);
	require(strlen(name) <= HOST_MAX + 1);
	protocol_sniff_start(rig_connect(&rig, &plan));
	rig_converse(&rig, input, options & 16 ? 1 + input.length / 4 : SIZE_MAX);
}
