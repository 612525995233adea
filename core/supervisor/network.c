#include "core/supervisor/network.h"

#include <poll.h>

#include "core/gateway/ca.h"
#include "core/gateway/ca_bundle.h"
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

#define RESOLVER_THREADS 16 /* Their own, so that a slow resolver cannot hold up writes. */
#define DRAIN_MS 1000
#define LEARN_MS 10000
#define RESTART_MS 200
#define QUICK_DEATH_MS 60000
#define QUICK_DEATHS_MAX 5
#define POLL_GAP_MS 20 /* And as much again for each millisecond that a poll took. */
#define NEWS_MAX 4096
#define RULES_BYTES_MAX (1 << 20)

bool network_is_first_report(struct network *network, const char *key)
{
	return network->told.count < NEWS_MAX && !table_put(&network->told, key, network);
}

static void answer_lookup(struct network *network, const struct gateway_report *report)
{
	struct gateway_order order = { .kind = ORDER_ANSWER, .id = report->id };
	char host[HOST_MAX + 1];
	bool is_name = host_normalise(host, report->text), is_new = false;

	if (is_name)
		order.address = host_names_assign(&network->names, host, &is_new);
	if (is_new)
		recorder_add(network->supervisor->recorder, EVENT_OF(EVENT_DNS, .dns.host = host));
	if (is_name && !order.address && network_is_first_report(network, "names"))
		alerts_raise(
			network->supervisor->alerts,
			&ALERT_OF_FAILURE(
				"limit", SEVERITY_MEDIUM,
				"this run has looked up 65,536 names, so no new one is found"));
	gateway_send(&network->gateway, &order, NULL, 0);
}

static void take_report(struct network *network, const struct gateway_report *report)
{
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

static void on_gateway_exit(struct network *network)
{
	network->deaths =
		clock_steady_ms() - network->started_ms < QUICK_DEATH_MS ? network->deaths + 1 : 1;
	loop_drop(&network->reports);
	gateway_close(&network->gateway);
	gateway_events_forget(network);
	network->stays_closed = network->deaths >= QUICK_DEATHS_MAX;
	if (network->stays_closed) /* A lookup then fails at once. */
		close_fd(&network->supervisor->sandbox->dns);
	else
		loop_soon(network->restart, RESTART_MS);
	alerts_raise(
		network->supervisor->alerts,
		&ALERT_OF_FAILURE(
			"gateway", SEVERITY_HIGH,
			!network->stays_closed
				? "the gateway died, so every connection was cut; the network is "
				  "closed until it has restarted"
				: "the gateway keeps dying, so the network stays closed; stop and "
				  "resume the session to open it"));
}

static void on_report(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct network *network = context;
	struct gateway_report report;
	int got = gateway_receive(&network->gateway, &report, 0);

	if (got > 0)
		take_report(network, &report);
	else if (got < 0)
		on_gateway_exit(network);
}

static int start_gateway(struct network *network, struct error *err)
{
	network->started_ms = clock_steady_ms();
	if (gateway_start(&network->gateway, &network->config, err) < 0)
		return -1;
	network->reports = loop_on_readable(network->supervisor->loop, network->gateway.channel,
					    on_report, network);
	return 0;
}

static void on_restart(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct network *network = context;
	struct error err;

	if (start_gateway(network, &err) < 0 || gateway_await(&network->gateway, &err) < 0)
		on_gateway_exit(network);
	else
		alerts_raise(network->supervisor->alerts,
			     &ALERT_OF_FAILURE(
				     "gateway", SEVERITY_LOW,
				     "the gateway has restarted, and the network is open again"));
}

static int set_up_trust(struct network *network, struct error *err)
{
	struct gateway_config *config = &network->config;
	bool opens_tls = config->credential_count || network->keys.logins.count ||
			 network->keys.inspect.count;

	if (!opens_tls && !ca_bundle_is_custom())
		return 0;
	if (ca_bundle_read(&config->trust, err) < 0 ||
	    (opens_tls && !(config->authority = ca_new(network->supervisor->session->id, err))))
		return -1;
	if (opens_tls)
		ca_add_pem(config->authority, &network->roots);
	buffer_add(&network->roots, config->trust.data, config->trust.length);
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

static int read_values(struct network *network, bool in_directories, struct error *err)
{
	return workspace_helper_read_values(network->supervisor->helper, &network->config.values,
					    in_directories, err);
}

static int save_values(struct network *network, struct error *err)
{
	return fingerprint_log_save(&network->fingerprints, network->supervisor->session,
				    &network->config.values, err);
}

/* The gateway closes the second descriptor once it has them. */
static bool send_values(struct network *network, size_t first)
{
	scoped_buffer list = { 0 };
	scoped_fd int fd = -1, receipt = -1;
	int ends[2], result;

	config_list_values(&network->config, first, &list);
	if ((fd = file_from_bytes(list.data, list.length)) < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return false;
	receipt = ends[0];
	result = gateway_send(&network->gateway, &(struct gateway_order){ .kind = ORDER_VALUES },
			      (int[]){ fd, ends[1] }, 2);
	close(ends[1]);
	return result >= 0 &&
	       TEMP_FAILURE_RETRY(poll(&(struct pollfd){ receipt, POLLIN, 0 }, 1, LEARN_MS)) > 0;
}

void network_learn_values(struct network *network, bool in_directories)
{
	size_t before = network->config.values.count;
	struct error err;
	bool has_failed =
		read_values(network, in_directories, &err) < 0 || save_values(network, &err) < 0;

	/* A new gateway starts with all of them. */
	if (network->config.values.count > before && network->reports &&
	    !send_values(network, before))
		gateway_kill(&network->gateway);
	if (has_failed && network_is_first_report(network, err.message))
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
	struct gateway_config *config = &network->config;

	network->supervisor = supervisor;
	network->names.range = (uint32_t)policy_number(&supervisor->policy, KEY_PLACEHOLDERS, 0);
	network->keys = policy_gateway_keys(&supervisor->policy);
	network->restart = evtimer_new(supervisor->loop, on_restart, network);
	config->dns = supervisor->sandbox->dns;
	config->errors = supervisor->sandbox->icmp;
	config->records_text = policy_number(&supervisor->policy, KEY_CONVERSATION, false);
	if (redactor_open(&supervisor->redactor, &config->values, err) < 0)
		return -1;
	config->redactor = supervisor->redactor;
	/* A credential that is also in a file or a variable goes by its own name, so it comes
	 * first. */
	if (proxies_read(&config->proxies, err) < 0 ||
	    read_rules(&config->secret_rules, SECRET_RULES, err) < 0 ||
	    read_rules(&config->injection_rules, "rules/injection.yaml", err) < 0 ||
	    decoys_plant(&supervisor->decoys, &supervisor->policy, &supervisor->plan,
			 supervisor->session->dir, &config->values, err) < 0 ||
	    credentials_load(network, environment, err) < 0 ||
	    read_values(network, true, err) < 0 || set_up_trust(network, err) < 0 ||
	    logins_open(&network->logins, network, err) < 0 || save_values(network, err) < 0 ||
	    start_gateway(network, err) < 0)
		return -1;
	return workers_new(&network->resolvers, supervisor->loop, RESOLVER_THREADS, err);
}

int network_populate(struct network *network, struct strlist *environment, struct error *err)
{
	scoped_buffer roots = network->roots;

	network->roots = (struct buffer){ 0 };
	if (roots.length &&
	    ca_bundle_install(network->supervisor->sandbox->root, &roots, environment, err) < 0)
		return -1;
	return gateway_await(&network->gateway, err);
}

int network_begin(struct network *network, struct error *err)
{
	credentials_begin(network);
	for (size_t i = 0; i < network->keys.publish.count; i++)
		if (ports_publish(network, (int)strtol(network->keys.publish.items[i], NULL, 10),
				  err) < 0)
			return -1;
	return 0;
}

void network_wind_down(const struct network *network)
{
	if (!network->connections.count && !network->unfinished)
		gateway_kill(&network->gateway);
}

void network_close(struct network *network)
{
	struct gateway_report report;

	if (network->supervisor->run.state != RUN_STARTING)
		network_learn_values(network, false);
	if (network->reports && network->connections.count) {
		gateway_drain(&network->gateway);
		while (gateway_receive(&network->gateway, &report, DRAIN_MS) > 0)
			take_report(network, &report);
	}
	loop_drop(&network->reports);
	gateway_close(&network->gateway);
	gateway_events_forget(network);
	ports_close(network);
}
