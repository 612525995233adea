/*
 * The input's parts are raw bytes for the control socket, requests as lines, and then reports of
 * the gateway. Each function that would act on a jail has a stand-in here, which the linker takes
 * in place of the real one.
 */
#include <signal.h>
#include <sys/socket.h>

#include "core/event/describe.h"
#include "core/sandbox/sshd.h"
#include "core/supervisor/control.h"
#include "core/supervisor/decoys.h"
#include "core/supervisor/network.h"
#include "core/supervisor/paste.h"
#include "core/supervisor/published_ports.h"
#include "core/supervisor/redial.h"
#include "core/supervisor/workspace_helper.h"
#include "core/supervisor/writes.h"
#include "core/util/json.h"
#include "tests/fuzz/support.h"

static struct policy policy;
static struct strlist environment;
static struct run run;
static struct event_base *loop;
static struct control *control;
static struct gateway_events *events;
static bool is_connected;

static void check_size(struct winsize size)
{
	require(size.ws_col >= 2 && size.ws_col <= CONSOLE_SIZE_MAX);
	require(size.ws_row >= 1 && size.ws_row <= CONSOLE_SIZE_MAX);
}

/* clang-format off */
void consoles_add_watchers(struct consoles *all UNUSED, int count UNUSED) {}
void consoles_attach(struct consoles *all UNUSED, struct peer *peer UNUSED, struct winsize size) { check_size(size); }
int consoles_paste(struct consoles *all UNUSED, const char *text, struct error *err) { scoped_buffer paste = { 0 }; return paste_encode(&paste, text, err); }
void console_resize(struct peer *peer UNUSED, struct winsize size) { check_size(size); }
void console_input(struct peer *peer UNUSED, const char *data, size_t length) { hash_bytes(data, length); }
void console_close_stream(struct peer *peer UNUSED, int stream UNUSED) {}
void console_signal(const struct peer *peer UNUSED, int signal) { require(signal > 0 && signal < NSIG); }
void console_peer_flushed(struct peer *peer UNUSED) {}
void console_detach(struct peer *peer UNUSED) { is_connected = false; }
struct process_list sandbox_usage(const struct sandbox *sandbox UNUSED) { return (struct process_list){ .proc = -1 }; }
json_t *approvals_pending(const struct approvals *approvals UNUSED) { return json_array(); }
void approvals_reconsider(struct approvals *approvals UNUSED) {}
void approvals_follow_rules(struct approvals *approvals UNUSED) {}
json_t *verdicts_list_restrictions(const struct verdicts *verdicts UNUSED) { return json_array(); }
int gateway_send_connection(const struct gateway *gateway UNUSED, const struct gateway_order *order UNUSED, const int sockets[2] UNUSED) { return 0; }
void redial_answer(struct gateway *gateway UNUSED, struct sandbox *sandbox UNUSED, const struct upstream_route *route UNUSED, const struct gateway_report *report UNUSED) {}
const struct mcp_server_list *workspace_helper_mcp_servers(const struct workspace_helper *helper UNUSED) { static const struct mcp_server_list none; return &none; }
bool verdicts_relax(struct verdicts *verdicts UNUSED) { return true; }
int writes_reload(struct writes *writes UNUSED, const struct journal_event *event UNUSED, struct error *err UNUSED) { return 0; }
const char *recorder_failure(const struct recorder *recorder UNUSED) { return NULL; }
bool recorder_is_first(struct recorder *recorder UNUSED, const char *key) { return strlen(key) % 2; }
void network_learn_values(struct network *network UNUSED, bool in_directories UNUSED) {}
struct published_ports *network_published_ports(const struct network *network UNUSED) { return NULL; }
int published_ports_add(struct published_ports *ports UNUSED, struct port_mapping mapping, struct error *err UNUSED) { require(mapping.jail > 0 && mapping.host >= 0); return mapping.jail; }
int published_ports_remove(struct published_ports *ports UNUSED, struct port_mapping mapping UNUSED, struct error *err UNUSED) { return 0; }
int network_forward(struct network *network UNUSED, int port, struct error *err UNUSED) { require(port > 0 && port <= UINT16_MAX); return 0; }
char *credentials_advise(const struct credentials *credentials UNUSED, const char *name, const struct endpoint *server UNUSED, bool is_tls) { return is_tls ? xstrdup(name) : NULL; }
void credentials_refresh(struct credentials *credentials UNUSED, const struct endpoint *server UNUSED) {}
void decoys_poll(struct decoys *decoys UNUSED) {}
void workspace_helper_save_files(struct workspace_helper *helper UNUSED) {}
void logins_update(struct logins *logins UNUSED) {}
void logins_note_rejection(struct logins *logins UNUSED, int64_t sent UNUSED) {}
bool logins_have_host(const struct logins *logins UNUSED, const char *host UNUSED, int port) { return port % 2; }
bool logins_expect(const struct logins *logins UNUSED, const struct action *action UNUSED, const char *name, const char *hash UNUSED) { return strlen(name) % 2; }
int logins_divert(struct logins *logins UNUSED, const struct upstream_route *route UNUSED, const struct action *action UNUSED, int question_flags UNUSED, int *broker UNUSED, struct error *err UNUSED) { return 0; }
bool trap_has_process(const struct trap *trap UNUSED) { return true; }
int sshd_prepare(struct strlist *argv, struct strlist *files UNUSED, const struct session *session UNUSED, int root UNUSED, const struct strlist *variables UNUSED, struct error *err UNUSED) { strlist_add(argv, "sshd"); return 0; }
static void ignore(void *context UNUSED) {}
static void ignore_effect(void *context UNUSED, enum run_effect effect UNUSED) {}
/* clang-format on */

int consoles_spawn(struct consoles *all UNUSED, struct peer *peer UNUSED,
		   const struct sandbox_command *command, const struct winsize *size,
		   struct error *err)
{
	if (size)
		check_size(*size);
	return error_set(err, "cannot run %s", command->argv->items[0]);
}

int approvals_answer(struct approvals *approvals UNUSED, const struct ipc_answer *answer,
		     struct error *err)
{
	return error_set(err, "%s %s", answer_scope_names[answer->scope], answer->note);
}

void approvals_submit(struct approvals *approvals UNUSED, struct approval_request request)
{
	struct decision decision = policy_decide(&policy, request.action);

	require(request.is_alive(request.context));
	decision.verdict = strlen(request.action->net.method) % 2 ? VERDICT_ALLOW : VERDICT_DENY;
	request.reply(request.context, &decision);
}

int gateway_send(const struct gateway *gateway UNUSED, const struct gateway_order *order UNUSED,
		 const int *fds UNUSED, size_t count UNUSED)
{
	return 0;
}

void trap_explain(const struct trap *trap, const struct decision *decision)
{
	free(action_refusal(&trap->action, decision));
}

void trap_tell(const struct trap *trap UNUSED, const char *problem UNUSED)
{
}

void trap_free(struct trap *trap)
{
	action_free(&trap->action);
	free(trap);
}

int64_t recorder_add(struct recorder *recorder UNUSED, const struct journal_event *event)
{
	scoped_buffer line = { 0 };
	scoped_json *fields = journal_event_to_json(event);
	scoped_event *stored = journal_event_from_json(journal_event_name(event), fields);

	require(stored->type == event->type);
	json_add_line(&line, fields);
	require_sanitize(&line, "\n");
	event_describe(&line, stored);
	return 1;
}

void alerts_raise_or_count(struct alerts *alerts UNUSED, const struct alert *alert)
{
	scoped_event *event = alert_to_event(alert);

	recorder_add(NULL, event);
}

void alerts_raise(struct alerts *alerts, const struct alert *alert)
{
	alerts_raise_or_count(alerts, alert);
}

void fuzz_set_up(void)
{
	static const struct sandbox sandbox;
	static const bool is_in_setup;
	static const struct request_targets targets = { .run = &run,
							.sandbox = &sandbox,
							.is_in_setup = &is_in_setup };
	struct redactor *redactor;
	struct error err;

	load_policy(&policy, "sh", "default");
	require(redactor_open(&redactor, NULL, &err) == 0);
	strlist_add(&environment, "PASSED_TOKEN=m4deUpValue7Kq2Zx");
	loop = event_base_new();
	control = control_new(loop, &targets);
	events = gateway_events_new((struct gateway_events_spec){ .redactor = redactor,
								  .policy = &policy,
								  .environment = &environment,
								  .before_connection = ignore });
}

static void converse(struct wire *client, size_t piece)
{
	struct frame frame;

	for (size_t at = 0; at < client->out.length && is_connected; at += piece) {
		send(client->fd, client->out.data + at, MIN(piece, client->out.length - at),
		     MSG_NOSIGNAL);
		event_base_loop(loop, EVLOOP_NONBLOCK);
		wire_fill(client);
		while (wire_next(client, &frame) > 0) {
			scoped_json *message = json_parse_line(frame.data, frame.length);
			scoped_ipc_notice notice = ipc_read_notice(&frame);
			scoped_ipc_reply reply = ipc_read_reply(&frame);

			require(json_is_object(message));
			require(notice.type == NOTICE_NONE || !reply.error);
		}
	}
}

static void send_requests(struct bytes raw, struct bytes lines)
{
	struct wire client = WIRE_INIT;
	int ends[2];

	require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	control_adopt(control, ends[0]);
	is_connected = true;
	client.fd = ends[1];
	while (lines.length) {
		const struct bytes line = take_line(&lines);

		wire_add(&client, FRAME_MESSAGE, line.data, line.length);
	}
	buffer_add(&client.out, raw.data, raw.length);
	converse(&client, 1 + client.out.length / 3);
	wire_close(&client);
	event_base_loop(loop, EVLOOP_NONBLOCK);
	require(!is_connected);
}

/* A byte for the kind, and then lines: the status, the name, the text, and the turn's bytes. */
static void send_report(struct bytes part)
{
	struct gateway_report report = { .kind = take_byte(&part) % 16, .id = 1 };
	scoped_free char *status = bytes_copy(take_line(&part));
	const struct bytes name = take_line(&part), text = take_line(&part);

	report.status = (int)strtol(status, NULL, 10);
	report.sent = report.received =
		report.kind == REPORT_TRAFFIC ? strtoull(status, NULL, 10) : 0;
	memcpy(report.name, name.data, MIN(name.length, sizeof(report.name) - 1));
	memcpy(report.text, text.data, MIN(text.length, sizeof(report.text) - 1));
	memcpy(&report.turn, part.data, MIN(part.length, sizeof(report.turn)));
	gateway_events_handle(events, &report);
}

void fuzz_one(struct bytes input)
{
	const struct trap trap = {
		.action = { .type = ACTION_CONNECT, .net.host = "a.org", .net.port = 443 }
	};
	const struct bytes raw = take_part(&input);

	run = (struct run){ ignore_effect, .state = RUN_RUNNING };
	send_requests(raw, take_part(&input));
	gateway_events_open(events, 1, &trap, &(struct connection_plan){ 0 }, (int[]){ -1, -1 });
	while (input.length)
		send_report(take_part(&input));
	gateway_events_close_all(events);
}
