#include "core/supervisor/network.h"

#include "core/net/ca_bundle.h"
#include "core/secrets/fingerprint_log.h"
#include "core/secrets/fingerprints.h"
#include "core/secrets/scanner.h"
#include "core/store/directories.h"
#include "core/supervisor/connections.h"
#include "core/supervisor/decoys.h"
#include "core/supervisor/ports.h"
#include "core/supervisor/workspace_helper.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define POLL_GAP_MS 20 /* The gap grows by as much for each millisecond that a poll took. */
#define RULES_BYTES_MAX (1 << 20)

struct network {
	struct network_spec spec;
	struct network_runtime runtime;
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
	struct connections *connections;
	struct ports *ports;
};

static void on_report(void *context, const struct gateway_report *report)
{
	struct network *self = context;

	if (report->kind == REPORT_LOOKUP) {
		connections_answer_lookup(self->connections, report);
	} else if (report->kind == REPORT_DATAGRAM) {
		connections_record_datagram(self->connections, report);
	} else {
		workspace_helper_check_logins(self->spec.helper);
		gateway_events_handle(self->events, report);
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

	gateway_events_close_all(self->events);
	/* Once nobody has the DNS socket open, a lookup fails at once and does not time out. */
	if (state == GATEWAY_GONE)
		close_fd(&self->spec.sandbox->dns);
	alerts_raise(self->runtime.alerts,
		     &ALERT_OF_FAILURE("gateway",
				       state == GATEWAY_RUNNING ? SEVERITY_LOW : SEVERITY_HIGH,
				       messages[state]));
}

/* The broker never writes to its channel, so the channel is readable only once it has died. */
static void on_broker_exit(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct network *self = context;

	alerts_raise(
		self->runtime.alerts,
		&ALERT_OF_FAILURE("credential", SEVERITY_MEDIUM,
				  "the broker died, so logins and credentials are not refreshed or "
				  "saved; stop and resume the session to start it again"));
}

static int start_broker(struct network *self, struct error *err)
{
	const struct gateway_keys *keys = &self->keys;
	const struct broker_config config = { self->spec.policy->home,
					      { keys->credentials, keys->credential_count },
					      keys->logins };
	scoped_free char *state = NULL;
	scoped_free char *directory = NULL;

	if (!keys->logins.count && !credentials_need_broker(keys))
		return 0;
	state = directory_state(err);
	if (!state)
		return -1;
	directory = path_join(state, VAULT_DIRECTORY);
	if ((mkdir(directory, 0700) < 0 && errno != EEXIST) ||
	    (self->vault_dir = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return error_errno(err, "make %s", directory);
	self->broker = broker_start(&config, self->vault_dir, err);
	return self->broker < 0 ? -1 : 0;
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
	bool inspects =
		self->keyring.credentials.count || keys->logins.count || keys->inspect.count;
	scoped_free char *ca_name = xasprintf("fumehood session %s", self->spec.session->id);
	scoped_json *fingerprints = fingerprints_export(self->spec.values->fingerprints);
	scoped_buffer secret_rules = { 0 }, injection_rules = { 0 };
	scoped_strlist authorizations = { 0 };

	if (read_rules(&secret_rules, SECRET_RULES, err) < 0 ||
	    read_rules(&injection_rules, "rules/injection.yaml", err) < 0 ||
	    ((inspects || ca_bundle_is_custom()) && ca_bundle_read(&self->trusted_pem, err) < 0))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(self->proxies.items); i++)
		strlist_add(&authorizations, self->proxies.items[i].authorization ?: "");
	return gateway_configure(
		self->gateway,
		&(struct gateway_config){
			.ca_name = inspects ? ca_name : NULL,
			.trusted_pem = inspects ? self->trusted_pem.data : NULL,
			.proxy_authorizations = authorizations,
			.secret_rules = secret_rules.data,
			.injection_rules = injection_rules.data,
			.fingerprints = fingerprints,
			.records_text = policy_number(self->spec.policy, KEY_CONVERSATION, false),
		},
		err);
}

static int read_values(struct network *self, bool in_directories, struct error *err)
{
	return workspace_helper_read_values(self->spec.helper, self->spec.values, in_directories,
					    err);
}

static int save_values(struct network *self, struct error *err)
{
	return fingerprint_log_save(&self->fingerprints, self->spec.session, self->spec.values,
				    err);
}

void network_learn_values(struct network *self, bool in_directories)
{
	size_t before = self->spec.values->count;
	struct error err;
	bool has_failed =
		read_values(self, in_directories, &err) < 0 || save_values(self, &err) < 0;

	if (self->spec.values->count > before)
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

int network_start(struct network **out, struct network_spec spec, struct error *err)
{
	struct network *self = *out = xcalloc(1, sizeof(*self));

	*self = (struct network){ spec, .keys = policy_gateway_keys(spec.policy), .broker = -1,
				  .vault_dir = -1 };
	self->gateway = gateway_new(spec.loop, &self->keyring, spec.values,
				    (struct gateway_hooks){ on_report, on_gateway_state, self });
	if (proxies_read(&self->proxies, err) < 0 || start_broker(self, err) < 0)
		return -1;
	return gateway_spawn(self->gateway, spec.sandbox->dns, spec.sandbox->icmp, err);
}

int network_configure(struct network *self, struct strlist *environment, struct error *err)
{
	const struct network_spec *spec = &self->spec;
	const struct credentials_spec credentials = { &self->keys,   &self->keyring, spec->values,
						      self->gateway, self->broker,   spec->loop,
						      spec->recorder };
	const struct logins_spec logins = { &self->keys.logins, spec->policy,  &self->keyring,
					    spec->values,	self->gateway, self->broker,
					    self->vault_dir,	spec->loop,    spec->recorder };

	/* Credentials come first, so that one that is also in a host's file keeps its own name. */
	if (credentials_load(&self->credentials, credentials, environment, err) < 0 ||
	    read_values(self, true, err) < 0 || logins_open(&self->logins, logins, err) < 0 ||
	    save_values(self, err) < 0)
		return -1;
	return configure_gateway(self, err);
}

int network_populate(struct network *self, struct strlist *environment, struct error *err)
{
	scoped_buffer bundle = { 0 };

	if (gateway_await(self->gateway, &bundle, err) < 0)
		return -1;
	buffer_add_text(&bundle, buffer_text(&self->trusted_pem));
	buffer_free(&self->trusted_pem);
	return bundle.length
		       ? ca_bundle_install(self->spec.sandbox->root, &bundle, environment, err)
		       : 0;
}

static void before_connection(void *context)
{
	network_learn_values(context, false);
}

/* A decoy that was just read can change the verdict. */
static void before_verdict(void *context)
{
	decoys_poll(((struct network *)context)->runtime.decoys);
}

static void save_login_files(void *context)
{
	workspace_helper_save_files(((struct network *)context)->spec.helper);
}

int network_begin(struct network *self, struct network_runtime runtime, struct error *err)
{
	const struct network_spec *spec = &self->spec;

	self->runtime = runtime;
	self->events = gateway_events_new((struct gateway_events_spec){
		self->gateway, self->credentials, self->logins, runtime.approvals, spec->recorder,
		runtime.alerts, runtime.redactor, spec->policy, runtime.environment,
		before_connection, before_verdict, save_login_files, self });
	self->ports = ports_new((struct ports_spec){ spec->loop, spec->sandbox, &self->keys.forward,
						     self->gateway, self->events, spec->recorder });
	if (connections_open(&self->connections,
			     (struct connections_spec){
				     spec->loop, spec->policy, &self->keys, &self->keyring,
				     &self->proxies, self->gateway, self->events, self->logins,
				     runtime.approvals, spec->recorder, runtime.alerts },
			     err) < 0)
		return -1;
	if (self->broker >= 0)
		event_base_once(spec->loop, self->broker, EV_READ, on_broker_exit, self, NULL);
	credentials_begin(self->credentials, runtime.alerts);
	for (size_t i = 0; i < self->keys.publish.count; i++)
		if (ports_publish(self->ports, (int)strtol(self->keys.publish.items[i], NULL, 10),
				  err) < 0)
			return -1;
	return 0;
}

const struct keyring *network_keyring(const struct network *self)
{
	return &self->keyring;
}

const struct strlist *network_forwarded_ports(const struct network *self)
{
	return &self->keys.forward;
}

struct logins *network_logins(const struct network *self)
{
	return self->logins;
}

struct ports *network_ports(const struct network *self)
{
	return self->ports;
}

void network_submit(struct network *self, struct trap *trap)
{
	connections_submit(self->connections, trap);
}

void network_wind_down(const struct network *self)
{
	if (!connections_count(self->connections))
		gateway_stop(self->gateway);
}

void network_close(struct network *self)
{
	network_learn_values(self, false);
	if (gateway_events_count(self->events))
		gateway_drain(self->gateway);
	gateway_close(self->gateway);
	gateway_events_close_all(self->events);
	ports_close(self->ports);
}
