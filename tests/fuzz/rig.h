/* The gateway's parts in this process, with socket pairs for the jail, the server and the
 * supervisor. */
#ifndef TESTS_FUZZ_RIG_H
#define TESTS_FUZZ_RIG_H

#include "core/gateway/service.h"
#include "tests/fuzz/support.h"

struct rig {
	struct gateway_config config;
	struct service service;
	int supervisor, client, server; /* The far ends. */
	int verdict;			/* The status that refuses a request, or 0. */
};

void rig_set_up(struct rig *);
void rig_add_credential(struct rig *); /* It is for a.org. */
struct gateway_connection *rig_connect(struct rig *, const struct connection_plan *);
/* The client and the server say a part each, in turns, and hang up. The connection has to close. */
void rig_converse(struct rig *, struct bytes parts, size_t piece);

#endif
