/* The detectors that look at names and connections. */
#include <ctype.h>

#include "core/detect/detector_parts.h"
#include "core/util/clock.h"

#define ENCODED_LABEL_MIN 16

static char *rule_for(const char *host)
{
	return strchr(host, ':') ? xasprintf("[%s]", host) : xstrdup(host);
}

static void check_secret(struct detectors *self, const struct sight *sight, const char *host)
{
	const struct memory *memory = &self->memory;
	const char *absent = sight->author ? sight->author->absent_secret : NULL;
	bool is_recent = memory->secret_seq &&
			 (uint64_t)(sight->time - memory->secret_time) / NS_PER_SECOND <=
				 detectors_number(self, KEY_SECRET_WINDOW);
	scoped_free char *rule = rule_for(host);

	if ((!is_recent && !absent) || sight->event->action.net.is_own_host ||
	    sight->event->action.net.registry)
		return;
	detectors_raise(
		self,
		(struct alert){ "secret-then-connect",
				.severity = is_recent && memory->secret_is_decoy ? SEVERITY_HIGH
										 : SEVERITY_MEDIUM,
				.events = { is_recent ? memory->secret_seq : author_seq(sight),
					    author_seq(sight), sight->seq },
				.rule_type = ACTION_CONNECT, .rule = rule },
		host,
		is_recent && memory->secret_was_opened ? "after %s was read, '%s' %s %s"
						       : "after an attempt to read %s, '%s' %s %s",
		is_recent ? memory->secret_path : absent, author_line(sight),
		sight->is_allowed ? "connected to" : "tried to connect to", host);
}

static void check_probing(struct detectors *self, const struct sight *sight, const char *host)
{
	struct tally *hosts = &self->memory.hosts, *ports = tally_of(&self->memory.ports, host);
	uint64_t window = detectors_number(self, KEY_WINDOW);
	scoped_free char *rule = rule_for(host);

	if (tally_add(ports, sight, window, NUMBER_KEY(sight->event->action.net.port)) >=
	    detectors_number(self, KEY_PORTS))
		detectors_raise(self,
				(struct alert){ "probing", .severity = SEVERITY_MEDIUM,
						.events = { ports->first, sight->seq },
						.rule_type = ACTION_CONNECT, .rule = rule },
				host, "%ju or more ports of %s were tried in a short time",
				(uintmax_t)ports->count, host);
	if ((!sight->is_allowed || sight->event->connect.error ||
	     isdigit((unsigned char)host[strlen(host) - 1])) &&
	    tally_add(hosts, sight, window, host) >= detectors_number(self, KEY_HOSTS))
		detectors_raise(self,
				(struct alert){ "probing", .severity = SEVERITY_MEDIUM,
						.events = { hosts->first, sight->seq },
						.rule_type = ACTION_EXEC,
						.rule = author_rule(sight) },
				"",
				"%ju or more addresses, or hosts that are refused or do not exist, "
				"were tried in a short time",
				(uintmax_t)hosts->count);
}

static void note_download(struct detectors *self, const struct sight *sight)
{
	struct trace *fetcher = sight->author,
		     *shell = table_get(&self->memory.traces, NUMBER_KEY(fetcher->parent));

	fetcher->download = sight->seq;
	if (fetcher->output)
		detectors_remember(&self->memory.downloaded, fetcher->output, sight->seq);
	if (shell && shell->role == ROLE_SHELL) {
		shell->child_download = fetcher->seq;
		detect_piped_download(
			self, shell,
			table_has(&self->memory.traces, NUMBER_KEY(shell->child_reader))
				? shell->child_reader
				: 0);
	}
}

void detect_connect(struct detectors *self, const struct sight *sight)
{
	const char *host = sight->event->action.net.host;

	if (!*host)
		return;
	check_secret(self, sight, host);
	check_probing(self, sight, host);
	if (!sight->author)
		return;
	sight->author->connect = sight->seq;
	detect_relayed_shell(self, sight->author);
	if (sight->author->fetches)
		note_download(self, sight);
}

/* A long label of letters and digits alone, with several of each, is no word. */
static size_t encoded_length(const char *label, size_t length)
{
	size_t digits = 0, dashes = 0;

	for (size_t i = 0; i < length; i++) {
		digits += isdigit((unsigned char)label[i]) != 0;
		dashes += label[i] == '-';
	}
	return length >= ENCODED_LABEL_MIN && digits >= 2 && dashes * 12 < length ? length : 0;
}

void detect_lookup(struct detectors *self, const struct sight *sight)
{
	const char *host = sight->event->dns.host, *domain = host + strlen(host);
	scoped_free char *rule = NULL;
	struct alert alert = { "dns-data", .severity = SEVERITY_MEDIUM, .events = { 0, sight->seq },
			       .rule_type = ACTION_CONNECT };
	size_t encoded = 0;
	struct tally *names;

	for (int dots = 0; domain > host && (domain[-1] != '.' || ++dots < 2);)
		domain--;
	if (domain == host)
		return;
	for (const char *label = host; label < domain; label += strcspn(label, ".") + 1)
		encoded += encoded_length(label, strcspn(label, "."));
	rule = xasprintf("*.%s", domain);
	alert.rule = rule;
	names = tally_of(&self->memory.names, domain);
	if (encoded >= detectors_number(self, KEY_DNS_CHARACTERS)) {
		detectors_raise(
			self, alert, domain,
			"a name under %s was looked up that has %zu characters of encoded data",
			domain, encoded);
	} else if (tally_add(names, sight, detectors_number(self, KEY_WINDOW), NULL) >=
		   detectors_number(self, KEY_DNS_NAMES)) {
		alert.events[0] = names->first;
		detectors_raise(
			self, alert, domain,
			"%ju or more different names under %s were looked up in a short time",
			(uintmax_t)names->count, domain);
	}
}
