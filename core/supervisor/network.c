#include "core/supervisor/network.h"

#include "core/net/ca_bundle.h"
#include "core/secrets/fingerprints.h"
#include "core/secrets/scanner.h"
#include "core/store/directories.h"
#include "core/supervisor/alerts.h"
#include "core/supervisor/connections.h"
#include "core/supervisor/credentials.h"
#include "core/supervisor/decoys.h"
#include "core/supervisor/gateway_events.h"
#include "core/supervisor/logins.h"
#include "core/supervisor/ports.h"
#include "core/supervisor/workspace_helper.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"

#define RESOLVER_THREADS 16 /* Their own, so that a slow resolver cannot hold up writes. */
#define POLL_GAP_MS 20	    /* And as much again for each millisecond that a poll took. */

#define RULES_BYTES_MAX (1 << 20)

static void answer_lookup(struct network *network, const struct gateway_report *report)
{
	struct gateway_order order = { .kind = ORDER_ANSWER, .id = report->id };
	char host[HOST_MAX + 1];
	bool is_name = host_normalise(host, report->text), is_new = false;

	if (is_name)
		order.address = host_names_assign(&network->names, host, &is_new);
	if (is_new)
		recorder_add(network->supervisor->recorder, EVENT_OF(EVENT_DNS, .dns.host = host));
	if (is_name && !order.address && recorder_is_first(network->supervisor->recorder, "names"))
		alerts_raise(
			network->supervisor->alerts,
			&ALERT_OF_FAILURE(
				"limit", SEVERITY_MEDIUM,
				"this run has looked up 65,536 names, so no new one is found"));
	gateway_send(network->gateway, &order, NULL, 0);
}

static void take_report(void *context, const struct gateway_report *report)
{
	struct network *network = context;
	const struct in6_addr address = address_from_ipv4((uint32_t)report->id);
	char host[HOST_MAX + 1];

	if (report->kind == REPORT_LOOKUP) {
		answer_lookup(network, report);
	} else if (report->kind == REPORT_DATAGRAM) {
		host_names_lookup(&network->names, &address, host);
		connections_note_datagram(network,
					  &(struct action){ .type = ACTION_CONNECT,
							    .net.host = host,
							    .net.port = report->status,
							    .net.protocol = PROTOCOL_UDP });
	} else {
		workspace_helper_check_logins(network->supervisor->helper);
		gateway_events_take_report(network, report);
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
	struct network *network = context;

	gateway_events_forget(network);
	/* Once nobody has the DNS socket open, a lookup fails at once and does not time out. */
	if (state == GATEWAY_GONE)
		close_fd(&network->supervisor->sandbox->dns);
	alerts_raise(network->supervisor->alerts,
		     &ALERT_OF_FAILURE("gateway",
				       state == GATEWAY_RUNNING ? SEVERITY_LOW : SEVERITY_HIGH,
				       messages[state]));
}

/* The broker never writes to its channel, so the channel is readable only once it has died. */
static void on_broker_exit(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct network *network = context;

	loop_drop(&network->broker_exit);
	alerts_raise(
		network->supervisor->alerts,
		&ALERT_OF_FAILURE("credential", SEVERITY_MEDIUM,
				  "the broker died, so logins and credentials are not refreshed or "
				  "saved; stop and resume the session to start it again"));
}

static int start_broker(struct network *network, struct error *err)
{
	const struct gateway_keys *keys = &network->keys;
	const struct broker_config config = { network->supervisor->policy.home,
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
	    (network->vault_dir = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return error_errno(err, "make %s", directory);
	network->broker = broker_start(&config, network->vault_dir, err);
	if (network->broker < 0)
		return -1;
	network->broker_exit = loop_on_readable(network->supervisor->loop, network->broker,
						on_broker_exit, network);
	return 0;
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

static int configure_gateway(struct network *network, struct error *err)
{
	const struct gateway_keys *keys = &network->keys;
	bool inspects =
		network->keyring.credentials.count || keys->logins.count || keys->inspect.count;
	scoped_free char *ca_name =
		xasprintf("fumehood session %s", network->supervisor->session->id);
	scoped_json *fingerprints = fingerprints_export(network->values.fingerprints);
	scoped_buffer secret_rules = { 0 }, injection_rules = { 0 };
	scoped_strlist authorizations = { 0 };

	if (read_rules(&secret_rules, SECRET_RULES, err) < 0 ||
	    read_rules(&injection_rules, "rules/injection.yaml", err) < 0 ||
	    ((inspects || ca_bundle_is_custom()) && ca_bundle_read(&network->trusted_pem, err) < 0))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(network->proxies.items); i++)
		strlist_add(&authorizations, network->proxies.items[i].authorization ?: "");
	return gateway_configure(network->gateway,
				 &(struct gateway_config){
					 .ca_name = inspects ? ca_name : NULL,
					 .trusted_pem = inspects ? network->trusted_pem.data : NULL,
					 .proxy_authorizations = authorizations,
					 .secret_rules = secret_rules.data,
					 .injection_rules = injection_rules.data,
					 .fingerprints = fingerprints,
					 .records_text = network->records_text,
				 },
				 err);
}

static int read_values(struct network *network, bool in_directories, struct error *err)
{
	return workspace_helper_read_values(network->supervisor->helper, &network->values,
					    in_directories, err);
}

static int save_values(struct network *network, struct error *err)
{
	return fingerprint_log_save(&network->fingerprints, network->supervisor->session,
				    &network->values, err);
}

void network_learn_values(struct network *network, bool in_directories)
{
	size_t before = network->values.count;
	struct error err;
	bool has_failed =
		read_values(network, in_directories, &err) < 0 || save_values(network, &err) < 0;

	if (network->values.count > before)
		gateway_update_secrets(network->gateway);
	if (has_failed && recorder_is_first(network->supervisor->recorder, err.message))
		recorder_notice(network->supervisor->recorder, "new secrets are not learned: %s",
				err.message);
}

void network_poll_values(struct network *network)
{
	int64_t started = clock_steady_ms();

	if (started < network->next_poll_ms)
		return;
	network->next_poll_ms = INT64_MAX; /* A notice is an event too. */
	network_learn_values(network, false);
	network->next_poll_ms = started + POLL_GAP_MS * (1 + MIN(clock_steady_ms() - started, 50));
}

int network_open(struct network **out, struct supervisor *supervisor, struct strlist *environment,
		 struct error *err)
{
	struct network *network = *out = xcalloc(1, sizeof(*network));
	const struct sandbox *sandbox = supervisor->sandbox;

	*network = (struct network){
		.supervisor = supervisor,
		.keys = policy_gateway_keys(&supervisor->policy),
		.names.range = (uint32_t)policy_number(&supervisor->policy, KEY_PLACEHOLDERS, 0),
		.records_text = policy_number(&supervisor->policy, KEY_CONVERSATION, false),
		.broker = -1,
		.vault_dir = -1,
	};

	network->gateway =
		gateway_new(supervisor->loop, &network->keyring, &network->values,
			    (struct gateway_hooks){ take_report, on_gateway_state, network });
	if (gateway_spawn(network->gateway, sandbox->dns, sandbox->icmp, err) < 0 ||
	    proxies_read(&network->proxies, err) < 0 || start_broker(network, err) < 0 ||
	    redactor_open(&supervisor->redactor, &network->values, err) < 0)
		return -1;
	/* Credentials come before other values, so that one that is also in a file keeps its name.
	 */
	if (decoys_plant(&supervisor->decoys, &supervisor->policy, &supervisor->plan,
			 supervisor->session->dir, &network->values, err) < 0 ||
	    credentials_load(&network->credentials,
			     (struct credentials_spec){ &network->keys, &network->keyring,
							&network->values, network->gateway,
							network->broker, supervisor->loop,
							supervisor->recorder },
			     environment, err) < 0 ||
	    read_values(network, true, err) < 0 ||
	    logins_open(&network->logins,
			(struct logins_spec){ &network->keys.logins, &supervisor->policy,
					      &network->keyring, &network->values, network->gateway,
					      network->broker, network->vault_dir, supervisor->loop,
					      supervisor->recorder },
			err) < 0 ||
	    save_values(network, err) < 0 || configure_gateway(network, err) < 0)
		return -1;
	return workers_new(&network->resolvers, supervisor->loop, RESOLVER_THREADS, err);
}

int network_populate(struct network *network, struct strlist *environment, struct error *err)
{
	scoped_buffer bundle = { 0 };

	if (gateway_await(network->gateway, &bundle, err) < 0)
		return -1;
	buffer_add_text(&bundle, buffer_text(&network->trusted_pem));
	buffer_free(&network->trusted_pem);
	return bundle.length ? ca_bundle_install(network->supervisor->sandbox->root, &bundle,
						 environment, err)
			     : 0;
}

int network_begin(struct network *network, struct error *err)
{
	credentials_begin(network->credentials, network->supervisor->alerts);
	for (size_t i = 0; i < network->keys.publish.count; i++)
		if (ports_publish(network, (int)strtol(network->keys.publish.items[i], NULL, 10),
				  err) < 0)
			return -1;
	return 0;
}

void network_wind_down(const struct network *network)
{
	if (!network->connections.count && !network->unfinished)
		gateway_stop(network->gateway);
}

void network_close(struct network *network)
{
	if (network->supervisor->run.state != RUN_STARTING)
		network_learn_values(network, false);
	if (network->connections.count)
		gateway_drain(network->gateway);

	gateway_free(network->gateway);
	gateway_events_forget(network);
	ports_close(network);
}
