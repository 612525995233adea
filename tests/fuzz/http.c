/* A byte of options, and then an HTTP connection: parts from client and server in turns. */
#include "core/gateway/exchange.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/support.h"

static struct rig rig;

void fuzz_set_up(void)
{
	rig_set_up(&rig);
	rig_add_credential(&rig);
	rig.config.records_text = true;
}

void fuzz_one(struct bytes input)
{
	const unsigned int options = take_byte(&input);
	const struct connection_plan plan = {
		.allowed = { "a.org", 80 },
		.inspect = true,
		.is_cleartext = !(options & 8), /* Without TLS, only this gets values inserted. */
		.http_only = options & 1,
		.has_mcp = options & 128,
		.proxy = options & 2 ? 1 : 0,
		.proxy_target = { "a.org", 80 },
	};
	struct gateway_connection *connection = rig_connect(&rig, &plan);

	rig.verdict = options & 4 ? 403 : 0;
	exchange_start(connection, EXCHANGE_HTTP);
	rig_converse(&rig, input, 1 + input.length / (1 + (options >> 4 & 7)));
}
