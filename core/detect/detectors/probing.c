/* Detects a scan of many ports of one host, or of many hosts. */
#include <ctype.h>
#include <string.h>

#include "core/detect/detector.h"

struct scans {
	struct table ports; /* A counter for each host. */
	struct counter hosts;
};

static void on_connect(void *state, const struct observation *seen)
{
	struct scans *self = state;
	const char *host = seen->event->action.net.host;
	struct counter *ports = counters_get(&self->ports, host);
	bool is_address = isdigit((unsigned char)host[strlen(host) - 1]);
	scoped_free char *rule = host_rule(host);

	if (counter_add(ports, seen, NUMBER_KEY(seen->event->action.net.port)) >=
	    criteria_number(seen->criteria, KEY_PORTS))
		detector_raise(seen,
			       (struct alert){ .severity = SEVERITY_MEDIUM,
					       .events = { ports->first_seq, seen->seq },
					       .rule_type = ACTION_CONNECT,
					       .rule = rule },
			       host, "%ju or more ports of %s were tried in a short time",
			       (uintmax_t)ports->count, host);
	if ((!seen->is_allowed || seen->event->connect.error || is_address) &&
	    counter_add(&self->hosts, seen, host) >= criteria_number(seen->criteria, KEY_HOSTS))
		detector_raise(seen,
			       (struct alert){ .severity = SEVERITY_MEDIUM,
					       .events = { self->hosts.first_seq, seen->seq },
					       .rule_type = ACTION_EXEC,
					       .rule = seen->author_rule },
			       "",
			       "%ju or more addresses, or hosts that are refused or do not exist, "
			       "were tried in a short time",
			       (uintmax_t)self->hosts.count);
}

static void free_state(void *state)
{
	struct scans *self = state;

	counters_free(&self->ports);
	table_free(&self->hosts.seen, NULL);
}

const struct detector probing_detector = {
	.why = "That is how an intruder maps a network, or looks for a way out.",
	.on[EVENT_CONNECT] = on_connect,
	.state_size = sizeof(struct scans),
	.free_state = free_state,
};
