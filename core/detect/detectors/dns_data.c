/* Detects data that is encoded in DNS names. The detector's state has a counter for each domain. */
#include <ctype.h>
#include <string.h>

#include "core/detect/detector.h"
#include "core/policy/host.h"

#define ENCODED_LABEL_MIN 16

/* Returns the length of a label that looks encoded: long, with digits and few dashes. Else 0. */
static size_t encoded_length(const char *label, size_t length)
{
	size_t digits = 0, dashes = 0;

	for (size_t i = 0; i < length; i++) {
		digits += isdigit((unsigned char)label[i]) != 0;
		dashes += label[i] == '-';
	}
	return length >= ENCODED_LABEL_MIN && digits >= 2 && dashes * 12 < length ? length : 0;
}

static void on_dns(void *state, const struct observation *seen)
{
	const char *host = seen->event->dns.host, *domain = host_domain(host);
	scoped_free char *rule = NULL;
	struct alert alert = { .severity = SEVERITY_MEDIUM,
			       .events = { 0, seen->seq },
			       .rule_type = ACTION_CONNECT };
	size_t encoded = 0;
	struct counter *names;

	if (domain == host)
		return;
	for (const char *label = host; label < domain; label += strcspn(label, ".") + 1)
		encoded += encoded_length(label, strcspn(label, "."));
	rule = xasprintf("*.%s", domain);
	alert.rule = rule;
	names = counters_get(state, domain);
	if (encoded >= criteria_number(seen->criteria, KEY_DNS_CHARACTERS)) {
		detector_raise(
			seen, alert, domain,
			"a name under %s was looked up that has %zu characters of encoded data",
			domain, encoded);
	} else if (counter_add(names, seen, NULL) >=
		   criteria_number(seen->criteria, KEY_DNS_NAMES)) {
		alert.events[0] = names->first_seq;
		detector_raise(
			seen, alert, domain,
			"%ju or more different names under %s were looked up in a short time",
			(uintmax_t)names->count, domain);
	}
}

const struct detector dns_data_detector = {
	.why = "A name can carry data past a firewall. No lookup leaves the jail before a verdict.",
	.on[EVENT_DNS] = on_dns,
	.state_size = sizeof(struct table),
	.free_state = counters_free,
};
