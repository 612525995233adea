#include "core/supervisor/lookups.h"

#include <resolv.h>

#include "core/secrets/known_values.h"
#include "core/util/channel.h"
#include "core/util/file.h"

#define PENDING_MAX 256
#define SENDERS_MAX 1024
#define WITHHELD "(withheld)"

/* The process that last used a port of the jail to reach the name server. */
struct sender {
	int port;
	struct trap trap; /* It has no strings, and can only send its process a message. */
};

struct lookups {
	struct lookups_spec spec;
	struct sender *senders[SENDERS_MAX]; /* Each is NULL until it is used. */
	size_t pending_count;
};

struct pending_lookup {
	struct lookups *owner;
	uint64_t id;
	unsigned int type;
	char name[HOST_MAX + 1];
	struct trap trap;
	int answer; /* A file with the resolver's answer, or -1. */
};

struct lookups *lookups_new(struct lookups_spec spec)
{
	struct lookups *self = xcalloc(1, sizeof(*self));

	self->spec = spec;
	return self;
}

/* The call would bind the socket to a free port. Binding it first tells which one that is. */
static int source_port(int socket)
{
	union socket_address own =
		socket_address_of(socket_option(socket, SO_DOMAIN), in6addr_any, 0);

	if (bind(socket, &own.any, sizeof(own)) < 0 && errno != EINVAL)
		return 0;
	getsockname(socket, &own.any, &(socklen_t){ sizeof(own) });
	return ntohs(own.four.sin_port);
}

void lookups_admit(struct lookups *self, struct trap *trap)
{
	const int port = source_port(trap->socket);
	struct sender **sender = &self->senders[port % SENDERS_MAX];

	*sender = *sender ?: xcalloc(1, sizeof(**sender));
	**sender = (struct sender){
		port, { trap->action, trap->pid, trap->context, -1, .sandbox = trap->sandbox }
	};
	if (socket_option(trap->socket, SO_TYPE) == SOCK_STREAM) {
		int code;
		scoped_fd int client = trap_accept(trap, &code);

		if (client >= 0)
			gateway_send(self->spec.gateway,
				     &(struct gateway_order){ .kind = ORDER_NAME_CLIENT,
							      .status = port },
				     &client, 1);
		trap_return(trap, code);
	} else {
		trap_allow(trap, 0);
	}
	trap_free(trap);
}

static void answer_with_code(const struct lookups *self, uint64_t id, int code)
{
	gateway_send(self->spec.gateway,
		     &(struct gateway_order){ .kind = ORDER_ANSWER, .id = id, .status = code },
		     NULL, 0);
}

/* Records the first lookup of a name, and returns its placeholder, or 0. */
static uint32_t note_name(struct lookups *self, const char *host)
{
	bool is_new;
	uint32_t address = host_names_assign(self->spec.names, host, &is_new);

	if (is_new)
		recorder_add(self->spec.recorder, EVENT_OF(EVENT_DNS, .dns.host = host));
	if (!address && recorder_is_first(self->spec.recorder, "names"))
		alerts_raise(
			self->spec.alerts,
			&ALERT_OF_FAILURE(
				"limit", SEVERITY_MEDIUM,
				"this run has looked up 65,536 names, so no new one is found"));
	return address;
}

static void finish(struct pending_lookup *lookup, int code)
{
	const struct gateway_order order = { .kind = ORDER_ANSWER,
					     .id = lookup->id,
					     .status = code };

	gateway_send(lookup->owner->spec.gateway, &order, &lookup->answer, lookup->answer >= 0);
	lookup->owner->pending_count--;
	close_fd(&lookup->answer);
	action_free(&lookup->trap.action);
	free(lookup);
}

/* The name is sent as it is, without the host's search domains. */
static void ask_resolver(void *context)
{
	struct pending_lookup *lookup = context;
	unsigned char query[NS_PACKETSZ], answer[DNS_ANSWER_BYTES_MAX];
	struct __res_state resolver = { 0 };
	int length;

	if (res_ninit(&resolver) < 0)
		return;
	length = res_nmkquery(&resolver, ns_o_query, lookup->name, ns_c_in, (int)lookup->type, NULL,
			      0, NULL, query, sizeof(query));
	if (length > 0)
		length = res_nsend(&resolver, query, length, answer, sizeof(answer));
	if (length > 0)
		lookup->answer = file_from_bytes(answer, MIN((size_t)length, sizeof(answer)));
	res_nclose(&resolver);
}

static void on_resolved(void *context)
{
	struct pending_lookup *lookup = context;
	scoped_free char *problem =
		xasprintf("cannot look up %s %s: the host's resolver gave no answer",
			  lookup->trap.action.net.method, lookup->trap.action.net.path);

	if (lookup->answer < 0 && recorder_is_first(lookup->owner->spec.recorder, problem))
		trap_tell(&lookup->trap, problem);
	finish(lookup, ns_r_servfail);
}

static void alert_leak(const struct pending_lookup *lookup, bool is_allowed, int64_t seq)
{
	const struct action *action = &lookup->trap.action;
	scoped_free char *message =
		xasprintf("a secret (%s) was %s in a lookup under %s", action->net.leak,
			  is_allowed ? "let through" : "stopped", action->net.host);

	alerts_raise_or_count(lookup->owner->spec.alerts,
			      &(struct alert){ action->net.leak_is_decoy ? "decoy" : "leak",
					       message, SEVERITY_HIGH,
					       .events = { action->command, seq },
					       .cause = action->net.leak_is_decoy ? CAUSE_SUSPECT
							: is_allowed		  ? CAUSE_ALLOWED
								     : CAUSE_BLOCKED });
}

static void on_decision(void *context, const struct decision *decision)
{
	struct pending_lookup *lookup = context;
	const struct lookups_spec *spec = &lookup->owner->spec;
	const struct journal_event event = journal_event_of_action(&lookup->trap.action, decision);
	const uint64_t interruptions = alerts_count_interruptions(spec->alerts);
	const int64_t seq = recorder_add(spec->recorder, &event);
	/* If the event raises an alert that pauses the jail, the name must not leave. */
	const bool leaves = decision->verdict == VERDICT_ALLOW && seq >= 0 &&
			    alerts_count_interruptions(spec->alerts) == interruptions;

	if (decision->verdict != VERDICT_ALLOW)
		trap_explain(&lookup->trap, decision);
	if (lookup->trap.action.net.leak)
		alert_leak(lookup, leaves, seq);
	if (leaves)
		workers_run(spec->resolvers, ask_resolver, on_resolved, lookup);
	else
		finish(lookup, ns_r_refused);
}

static bool is_alive(void *context)
{
	const struct pending_lookup *lookup = context;

	return !lookup->trap.sandbox || trap_has_process(&lookup->trap);
}

/* Skips labels such as _mongodb._tcp, which name a service of the host that follows. */
static const char *without_service(const char *name)
{
	while (*name == '_' && strchr(name, '.'))
		name = strchr(name, '.') + 1;
	return name;
}

/* The name is in lower case by now, so the redactor might not find the secret in it. */
static void withhold_name(struct network_action *net, const struct gateway_report *report,
			  const char *name)
{
	schema_set_text(&net->host,
			report->question.has_secret_domain ? WITHHELD : host_domain(name));
	schema_set_text(&net->path, WITHHELD);
	net->leak = xstrdup(report->name);
	net->leak_id = xstrdup(hash_bytes(name, strlen(name)).hex);
	net->leak_is_decoy = text_starts(report->name, DECOY_NAME_START);
	net->leak_is_unmaskable = true;
}

static void submit(struct lookups *self, const struct gateway_report *report, const char *name)
{
	const struct sender *sender =
		self->senders[(unsigned int)report->question.port % SENDERS_MAX];
	struct pending_lookup *lookup = xcalloc(1, sizeof(*lookup));
	struct action *action = &lookup->trap.action;
	struct decision by_name;

	*lookup = (struct pending_lookup){ self, report->id, report->question.type, .answer = -1 };
	memcpy(lookup->name, name, strlen(name) + 1);
	if (sender && sender->port == report->question.port)
		lookup->trap = sender->trap;
	action->type = ACTION_CONNECT;
	action->net = (struct network_action){ .path = xstrdup(name),
					       .host = xstrdup(without_service(name)),
					       .port = NS_DEFAULTPORT,
					       .protocol = PROTOCOL_DNS,
					       .method = xstrdup(lookup_type_name(lookup->type)) };
	self->pending_count++;
	approvals_follow_rules(self->spec.approvals);
	by_name = policy_decide(self->spec.policy, action);
	if (*report->name)
		withhold_name(&action->net, report, name);
	/* A rule that forbids the whole name may not match what is left of it. */
	if (action->net.leak && by_name.verdict == VERDICT_DENY && by_name.by == BY_RULE)
		on_decision(lookup, &by_name);
	else
		approvals_submit(self->spec.approvals,
				 (struct approval_request){ action, lookup->trap.context.line,
							    is_alive, on_decision, lookup });
}

/*
 * apt follows an SRV record for HTTP, but keeps the first name in its requests, which the gateway
 * would refuse. Without the record it connects to that name.
 */
static bool has_no_records(const char *name)
{
	return !strchr(without_service(name), '.') || text_ends(name, ".localhost") ||
	       text_starts(name, "_http._tcp.") || text_starts(name, "_https._tcp.");
}

void lookups_answer(struct lookups *self, const struct gateway_report *report)
{
	const uint64_t interruptions = alerts_count_interruptions(self->spec.alerts);
	char name[HOST_MAX + 1];

	if (!host_normalise(name, report->text)) {
		answer_with_code(self, report->id, ns_r_nxdomain);
	} else if (!lookup_type_name(report->question.type)) {
		const struct gateway_order order = { .kind = ORDER_ANSWER,
						     .address = note_name(self, name),
						     .id = report->id,
						     .status = ns_r_nxdomain };

		gateway_send(self->spec.gateway, &order, NULL, 0);
	} else if (has_no_records(name)) {
		answer_with_code(self, report->id, ns_r_noerror);
	} else if (self->pending_count >= PENDING_MAX ||
		   (!*report->name && !note_name(self, name)) ||
		   alerts_count_interruptions(self->spec.alerts) > interruptions) {
		answer_with_code(self, report->id, ns_r_servfail);
	} else {
		submit(self, report, name);
	}
}
