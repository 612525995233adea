#include "core/supervisor/network.h"

#include "core/net/ca_bundle.h"
#include "core/net/ssh_config.h"
#include "core/secrets/fingerprint_log.h"
#include "core/secrets/fingerprints.h"
#include "core/secrets/scanner.h"
#include "core/store/directories.h"
#include "core/store/grant_log.h"
#include "core/supervisor/approver.h"
#include "core/supervisor/connections.h"
#include "core/supervisor/gateway_events.h"
#include "core/supervisor/mcp_calls.h"
#include "core/supervisor/mcp_launches.h"
#include "core/supervisor/published_ports.h"
#include "core/supervisor/signatures.h"
#include "core/supervisor/workspace_helper.h"
#include "core/util/channel.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define POLL_GAP_MS 20 /* The gap grows by as much for each millisecond that a poll took. */
#define RULES_BYTES_MAX (1 << 20)

struct network {
	struct network_spec spec;
	struct alerts *alerts;
	struct gateway_keys keys;
	struct keyring keyring;
	struct proxies proxies;
	struct buffer trusted_pem; /* The host's certificates, until the jail has them. */
	struct fingerprint_log fingerprints;
	int64_t next_poll_ms;

	struct gateway *gateway;
	int broker, vault_dir; /* Both are -1 if no profile needs the broker. */
	struct credentials *credentials;
	struct logins *logins;
	struct gateway_events *events;
	struct mcp_calls *mcp;
	struct connections *connections;
	struct published_ports *published;
	struct table listened;	  /* The ports on which the jail has listened, */
	struct strlist mcp_ports; /* and those of them that an MCP server has. */
	size_t servers_seen;
	struct strlist ssh_agents; /* The user's sockets. */
	struct signatures *signatures;
	struct mcp_launches *launches;
};

static void on_report(void *context, const struct gateway_report *report)
{
	struct network *self = context;

	if (report->kind == REPORT_LOOKUP) {
		if (lookup_type_name(report->question.type))
			network_learn_values(self, false);
		connections_answer_lookup(self->connections, report);
	} else if (report->kind == REPORT_DATAGRAM) {
		connections_record_datagram(self->connections, report);
	} else if (report->kind == REPORT_MCP) {
		mcp_calls_handle(self->mcp, report,
				 gateway_events_origin(self->events, report->id)
					 ?: mcp_launches_client(self->launches, report->id));
	} else {
		workspace_helper_check_logins(self->spec.helper);
		gateway_events_handle(self->events, report);
		if (report->kind == REPORT_CLOSED)
			mcp_launches_close(self->launches, report->id);
	}
}

static void on_gateway_state(void *context, enum gateway_state state)
{
	static const char *const messages[] = {
		[GATEWAY_RUNNING] = "the gateway has restarted, and the network is open again",
		[GATEWAY_RESTARTING] = "the gateway died, so every connection was cut; the network "
				       "is closed until it has restarted",
		[GATEWAY_GONE] = "the gateway keeps dying, so the network stays closed; stop and "
				 "resume the session to open it",
	};
	struct network *self = context;

	mcp_calls_close_all(self->mcp);
	gateway_events_close_all(self->events);
	mcp_launches_close_all(self->launches);
	/* Once nobody has the DNS socket open, a lookup fails at once and does not time out. */
	if (state == GATEWAY_GONE)
		close_fd(&self->spec.sandbox->dns);
	alerts_raise(self->alerts,
		     &ALERT_OF_FAILURE("gateway",
				       state == GATEWAY_RUNNING ? SEVERITY_LOW : SEVERITY_HIGH,
				       messages[state]));
}

/* The broker never writes to its channel, so the channel is readable only once it has died. */
static void on_broker_exit(evutil_socket_t fd UNUSED, short what UNUSED, void *alerts)
{
	alerts_raise(
		alerts,
		&ALERT_OF_FAILURE("credential", SEVERITY_MEDIUM,
				  "the broker died, so logins and credentials are not refreshed or "
				  "saved; stop and resume the session to start it again"));
}

static void find_ssh_agents(struct network *self)
{
	scoped_ssh_config config = { 0 };

	if (!policy_number(self->spec.policy, KEY_SSH_AGENT, false))
		return;
	ssh_config_load(&config, self->spec.policy->home);
	ssh_config_list_agents(&config, &self->ssh_agents);
}

static int start_broker(struct network *self, struct error *err)
{
	const struct gateway_keys *keys = &self->keys;
	struct broker_config config = { self->spec.policy->home,
					{ keys->credentials, keys->credential_count },
					keys->logins,
					self->ssh_agents,
					.certificates =
						workspace_helper_certificates(self->spec.helper),
					keys->cleartext };
	scoped_free char *state = NULL;
	scoped_free char *directory = NULL;
	scoped_fd int file = -1;

	if (!keys->logins.count && !credentials_need_broker(keys) && !self->ssh_agents.count &&
	    !policy_last(self->spec.policy, KEY_APPROVER_COMMAND))
		return 0;
	state = directory_state(err);
	if (!state)
		return -1;
	directory = path_join(state, VAULT_DIRECTORY);
	if ((mkdir(directory, 0700) < 0 && errno != EEXIST) ||
	    (self->vault_dir = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return error_errno(err, "make %s", directory);
	approver_configure(&config.approver, self->spec.policy, self->spec.session, state);
	file = payload_write(broker_config_schema(), &config);
	strlist_free(&config.approver.exposed);
	if (file < 0)
		return error_errno(err, "configure the broker");
	return program_start_with_channel("fumehood-broker", &self->broker,
					  (int[]){ file, self->vault_dir }, 2, environ, err) < 0
		       ? -1
		       : 0;
}

static int read_rules(struct buffer *rules, const char *name, struct error *err)
{
	scoped_free char *shipped = directory_shipped("profiles", err);
	scoped_free char *path = shipped ? xasprintf("%s/%s", shipped, name) : NULL;

	if (!path)
		return -1;
	return file_read(AT_FDCWD, path, rules, RULES_BYTES_MAX) < 0
		       ? error_errno(err, "read %s", path)
		       : 0;
}

static int configure_gateway(struct network *self, struct error *err)
{
	const struct gateway_keys *keys = &self->keys;
	bool inspects = self->keyring.credentials.count || keys->logins.count ||
			keys->inspect.count || workspace_helper_finds_tls_server(self->spec.helper);
	scoped_free char *ca_name = xasprintf("fumehood session %s", self->spec.session->id);
	scoped_json *fingerprints = fingerprints_export(self->spec.values->fingerprints);
	scoped_buffer secret_rules = { 0 }, injection_rules = { 0 };
	scoped_strlist proxy_variables = { 0 }, proxy_urls = { 0 };
	const char *certificates = workspace_helper_certificates(self->spec.helper);
	bool verifies = inspects;

	for (size_t i = 0; i < ARRAY_SIZE(self->proxies.items); i++) {
		strlist_add(&proxy_variables, self->proxies.items[i].variable);
		strlist_add(&proxy_urls, self->proxies.items[i].url ?: "");
		verifies |= self->proxies.items[i].kind == PROXY_HTTPS;
	}
	if (read_rules(&secret_rules, SECRET_RULES, err) < 0 ||
	    read_rules(&injection_rules, "rules/injection.yaml", err) < 0 ||
	    ((verifies || *certificates || ca_bundle_is_custom()) &&
	     ca_bundle_read(&self->trusted_pem, err) < 0))
		return -1;
	buffer_add_text(&self->trusted_pem, certificates);
	return gateway_configure(
		self->gateway,
		&(struct gateway_config){
			.ca_name = inspects ? ca_name : NULL,
			.trusted_pem = verifies ? self->trusted_pem.data : NULL,
			.proxy_variables = proxy_variables,
			.proxy_urls = proxy_urls,
			.secret_rules = secret_rules.data,
			.injection_rules = injection_rules.data,
			.fingerprints = fingerprints,
			.records_text = policy_number(self->spec.policy, KEY_CONVERSATION, false),
		},
		err);
}

void network_learn_values(struct network *self, bool in_directories)
{
	const struct network_spec *spec = &self->spec;
	size_t before = spec->values->count;
	struct error err;
	bool has_failed =
		workspace_helper_read_values(spec->helper, spec->values, in_directories, &err) <
			0 ||
		fingerprint_log_save(&self->fingerprints, spec->session, spec->values, &err) < 0;

	if (spec->values->count > before)
		gateway_update_secrets(self->gateway);
	if (has_failed && recorder_is_first(self->spec.recorder, err.message))
		recorder_notice(self->spec.recorder, "new secrets are not learned: %s",
				err.message);
}

void network_poll_values(struct network *self)
{
	int64_t started = clock_steady_ms();

	if (started < self->next_poll_ms)
		return;
	self->next_poll_ms = INT64_MAX; /* Recording a notice would poll again. */
	network_learn_values(self, false);
	self->next_poll_ms = started + POLL_GAP_MS * (1 + MIN(clock_steady_ms() - started, 50));
}

void network_find_inspected_ports(struct network *self)
{
	const struct mcp_server_list *servers = workspace_helper_mcp_servers(self->spec.helper);

	for (; self->servers_seen < servers->count; self->servers_seen++) {
		const struct mcp_server *server = &servers->items[self->servers_seen];
		scoped_free char *port = xasprintf("%d", server->port);

		if (server->kind == MCP_SERVER_HTTP && host_is_loopback(server->host) &&
		    table_has(&self->listened, NUMBER_KEY(server->port)))
			strlist_add_once(&self->mcp_ports, port);
	}
}

void network_record_listener(struct network *self, const struct trap *trap)
{
	scoped_free char *key = xasprintf("listen %d", trap->action.net.port);

	table_put(&self->listened, NUMBER_KEY(trap->action.net.port), NULL);
	self->servers_seen = 0;
	workspace_helper_check_servers(self->spec.helper, NULL);
	network_find_inspected_ports(self);
	if (recorder_is_first(self->spec.recorder, key))
		recorder_add(self->spec.recorder,
			     EVENT_OF(EVENT_LISTEN,
				      .port = { trap->action.net.port, .pid = trap->action.pid,
						trap->action.command }));
}

struct published_ports *network_published_ports(const struct network *self)
{
	return self->published;
}

struct mcp_launches *network_mcp_launches(const struct network *self)
{
	return self->launches;
}

int network_forward(struct network *self, int port, struct error *err)
{
	scoped_free char *number = xasprintf("%d", port);
	const struct grant_event grant = { grant_kind_names[GRANT_FORWARD], number };

	if (published_ports_check_forward(self->published, port, err) < 0)
		return -1;
	if (recorder_add(self->spec.recorder, EVENT_OF(EVENT_GRANT, .grant = grant)) < 0)
		return error_set(err, "%s", recorder_failure(self->spec.recorder));
	strlist_add_once(&self->keys.forward, number);
	return 0;
}

static int forward_granted(struct network *self, struct error *err)
{
	scoped_strlist ports = { 0 };

	if (grant_log_list(&ports, self->spec.session, GRANT_FORWARD, err) < 0)
		return -1;
	for (size_t i = 0; i < ports.count; i++) {
		if (strlist_has(&self->keys.publish, ports.items[i]))
			recorder_notice(self->spec.recorder,
					"the granted port %s is not forwarded; take it out of "
					"network.publish",
					ports.items[i]);
		else
			strlist_add_once(&self->keys.forward, ports.items[i]);
	}
	return 0;
}

int network_start(struct network **out, struct network_spec spec, struct error *err)
{
	struct network *self = *out = xcalloc(1, sizeof(*self));

	*self = (struct network){ spec, .keys = policy_gateway_keys(spec.policy), .broker = -1,
				  .vault_dir = -1 };
	find_ssh_agents(self);

	if (proxies_read(&self->proxies, err) < 0 || forward_granted(self, err) < 0 ||
	    start_broker(self, err) < 0)
		return -1;
	return gateway_start(&self->gateway,
			     (struct gateway_spec){ spec.loop, &self->keyring, spec.values,
						    on_report, on_gateway_state, self },
			     spec.sandbox->dns, spec.sandbox->icmp, err);
}

int network_configure(struct network *self, struct error *err)
{
	const struct network_spec *spec = &self->spec;
	const struct keyring_spec shared = { spec->policy,    &self->keys,   &self->keyring,
					     spec->values,    self->gateway, self->broker,
					     self->vault_dir, spec->loop,    spec->recorder };

	self->launches = mcp_launches_new(spec->loop, self->gateway,
					  workspace_helper_mcp_servers(spec->helper));
	/* Credentials come first, so that one that is also in a host's file keeps its own name. */
	if (credentials_load(&self->credentials, shared, spec->environment, err) < 0 ||
	    workspace_helper_read_values(spec->helper, spec->values, true, err) < 0 ||
	    logins_open(&self->logins, shared, err) < 0 ||
	    fingerprint_log_save(&self->fingerprints, spec->session, spec->values, err) < 0)
		return -1;
	return configure_gateway(self, err);
}

int network_install_ca(struct network *self, struct error *err)
{
	scoped_buffer bundle = { 0 };

	if (gateway_await(self->gateway, &bundle, err) < 0)
		return -1;
	buffer_add_text(&bundle, buffer_text(&self->trusted_pem));
	buffer_free(&self->trusted_pem);
	return bundle.length ? ca_bundle_install(self->spec.sandbox->root, &bundle,
						 self->spec.environment, err)
			     : 0;
}

int network_open_ssh_agent(struct network *self, struct error *err)
{
	const struct network_spec *spec = &self->spec;

	return signatures_open(&self->signatures,
			       (struct signatures_spec){ spec->loop, spec->policy, spec->sandbox,
							 self->gateway, spec->recorder,
							 self->broker, self->ssh_agents.count > 0 },
			       spec->environment, err);
}

void network_observe(struct network *self, const struct journal_event *event)
{
	signatures_observe(self->signatures, event);
}

int network_populate_home(struct network *self, int view, struct strlist *names, struct error *err)
{
	const struct network_spec *spec = &self->spec;
	const struct credential_list *credentials = &self->keyring.credentials;
	scoped_strlist placeholders = { 0 };

	for (size_t i = 0; i < credentials->count; i++) {
		strlist_add(names, credentials->items[i].name);
		strlist_add(&placeholders, credentials->items[i].placeholder);
	}
	if (workspace_helper_populate(
		    spec->helper,
		    &(struct helper_populate){ *spec->environment, *names, placeholders },
		    self->logins, spec->sandbox->root, view, err) < 0)
		return -1;
	/* The files that were copied without their secrets are new sources of values. */
	network_learn_values(self, false);
	logins_populate(self->logins, spec->sandbox->root, spec->environment);
	return 0;
}

static void before_connection(void *context)
{
	network_learn_values(context, false);
}

int network_begin(struct network *self, struct approvals *approvals, struct alerts *alerts,
		  struct decoys *decoys, struct error *err)
{
	const struct network_spec *spec = &self->spec;

	self->alerts = alerts;
	self->mcp = mcp_calls_new((struct mcp_calls_spec){ spec->session, self->gateway, approvals,
							   spec->recorder, spec->redactor, alerts,
							   spec->environment });
	self->events = gateway_events_new((struct gateway_events_spec){
		self->gateway, self->credentials, self->logins, approvals, spec->recorder, alerts,
		spec->redactor, spec->policy, spec->environment, decoys, spec->helper,
		before_connection, self });

	if (connections_open(&self->connections,
			     (struct connections_spec){
				     spec->loop, spec->policy, &self->keys, &self->keyring,
				     &self->proxies, self->gateway, self->events, self->logins,
				     approvals, spec->recorder, alerts,
				     workspace_helper_mcp_servers(spec->helper) },
			     err) < 0)
		return -1;
	if (self->broker >= 0)
		event_base_once(spec->loop, self->broker, EV_READ, on_broker_exit, alerts, NULL);
	signatures_begin(self->signatures, approvals);
	credentials_begin(self->credentials, alerts);
	return published_ports_open(&self->published,
				    (struct published_ports_spec){ spec->loop, &self->keys,
								   spec->sandbox, self->gateway,
								   self->events, spec->recorder },
				    err);
}

int network_broker(const struct network *self)
{
	return self->broker;
}

const struct strlist *network_forwarded_ports(const struct network *self)
{
	return &self->keys.forward;
}

const struct strlist *network_inspected_ports(const struct network *self)
{
	return &self->mcp_ports;
}

void network_submit(struct network *self, struct trap *trap)
{
	connections_submit(self->connections, trap);
}

void network_wind_down(const struct network *self)
{
	if (!connections_count(self->connections))
		gateway_begin_drain(self->gateway);
}

bool network_awaits_model(const struct network *self)
{
	return gateway_events_await_model(self->events);
}

const char *network_task(const struct network *self)
{
	return gateway_events_task(self->events);
}

void network_close(struct network *self)
{
	network_learn_values(self, false);
	if (!gateway_drain(self->gateway))
		recorder_notice(self->spec.recorder, "the gateway did not finish in time, so the "
						     "last network events may be missing");
	gateway_close(self->gateway);
	mcp_calls_close_all(self->mcp);
	gateway_events_close_all(self->events);
	published_ports_close(self->published);
}
