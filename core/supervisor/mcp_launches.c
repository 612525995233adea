#include "core/supervisor/mcp_launches.h"

#include <stdio.h>

#include "core/util/clock.h"
#include "core/util/loop.h"

#define LAUNCHES_MAX 256
#define PREFIX_WORDS_MAX 64
#define OUTPUT_POLL_MS 2
#define OUTPUT_WAIT_MS 5000

struct mcp_launches {
	struct event_base *loop;
	const struct gateway *gateway;
	const struct mcp_server_list *servers;
	struct table by_seq;
};

/* A server whose stdin and stdout the gateway has. */
struct mcp_launch {
	size_t server; /* Its index in the list. */
	struct interposition streams;
	struct trap process; /* It only names the server's process. */
	int64_t deadline_ms; /* Once that has ended, how long its output is waited for. */
};

struct command_end {
	const struct mcp_launches *launches;
	int command, status;
	void (*ended)(void *context, int command, int status);
	void *context;
	struct event *timer;
};

struct mcp_launches *mcp_launches_new(struct event_base *loop, const struct gateway *gateway,
				      const struct mcp_server_list *servers)
{
	struct mcp_launches *self = xcalloc(1, sizeof(*self));

	*self = (struct mcp_launches){ loop, gateway, .servers = servers };
	return self;
}

/*
 * An assistant may add arguments to those of the settings, unless they ask for help, or the
 * settings give none: a bare `node` must not stand for every script. From any other program, more
 * arguments make another command, as `cargo run --bin tool` is.
 */
static int find_words(const struct mcp_server_list *servers, struct strlist words,
		      const struct strlist *environment, bool is_added, bool by_assistant)
{
	static const char *const queries[] = { "-h", "--help", "--version", NULL };
	int index = mcp_servers_find_process(servers, &words, environment, is_added);

	if (index >= 0 || !by_assistant || text_index(queries, words.items[words.count - 1]) >= 0)
		return index;
	for (words.count = MIN(words.count - 1, PREFIX_WORDS_MAX); index < 0 && words.count > 1;
	     words.count--)
		index = mcp_servers_find_process(servers, &words, environment, is_added);
	return index;
}

/* The program is tried as it names itself, as it was called, and with its symlinks resolved. */
static int find_program(const struct mcp_server_list *servers, const struct action *action,
			const struct strlist *environment, bool is_added)
{
	const struct strlist *argv = &action->exec.argv;
	scoped_free char **words = NULL;
	int index;

	if (!servers->count || !argv->count)
		return -1;
	index = find_words(servers, *argv, environment, is_added, action->by_assistant);
	words = xcalloc(argv->count, sizeof(*words));
	memcpy(words, argv->items, argv->count * sizeof(*words));
	for (int is_real = 0; index < 0 && is_real < 2; is_real++) {
		words[0] = (char *)(is_real ? action->exec.real_path : action->exec.path);
		index = find_words(servers, (struct strlist){ words, argv->count }, environment,
				   is_added, action->by_assistant);
	}
	return index;
}

/* An entry that the jail added gets only the commands that fit no other in any way. */
static int find_server(const struct mcp_server_list *servers, const struct action *action,
		       const struct strlist *environment)
{
	const int index = find_program(servers, action, environment, false);

	return index >= 0 ? index : find_program(servers, action, environment, true);
}

int mcp_launches_prepare(struct mcp_launches *self, struct trap *trap, struct mcp_launch **out,
			 struct error *err)
{
	scoped_strlist environment = { 0 };
	struct interposition streams;
	const struct mcp_server *server;
	int index, result;

	*out = NULL;
	if (find_server(self->servers, &trap->action, &environment) < 0)
		return 0;
	trap_read_environment(trap, &environment);
	index = find_server(self->servers, &trap->action, &environment);
	server = &self->servers->items[index];
	/* A wrapper or a worker may run the server's command again, even on pipes of its own. */
	if (trap->context.server &&
	    text_equal(self->servers->items[trap->context.server - 1].name, server->name))
		return 0;
	if (gateway_get_state(self->gateway) != GATEWAY_RUNNING)
		result = error_set(err, "the gateway is not running");
	else if (self->by_seq.count >= LAUNCHES_MAX)
		result = error_set(err, "%d servers are running already", LAUNCHES_MAX);
	else
		result = trap_interpose(trap, &streams, err);
	if (result < 0)
		return error_wrap(err, "the calls to the MCP server %s cannot be checked",
				  server->name);
	if (result == 0)
		return 0;
	trap->context.server = index + 1;
	trap->action.exec.server = xstrdup(server->name);
	*out = xcalloc(1, sizeof(**out));
	**out = (struct mcp_launch){ (size_t)index, streams,
				     .process = { .pid = trap->pid, .sandbox = trap->sandbox } };
	return 0;
}

/* If the gateway does not get the descriptors, both sides see the end of their input. */
void mcp_launches_start(struct mcp_launches *self, struct mcp_launch *launch, int64_t seq)
{
	struct gateway_order order = { .kind = ORDER_MCP_STDIO, .id = (uint64_t)seq };
	const struct mcp_server *server = &self->servers->items[launch->server];
	int *fds = launch->streams.fds;
	bool is_sent;

	snprintf(order.mcp.server, sizeof(order.mcp.server), "%s", server->name);
	snprintf(order.mcp.identity.hex, sizeof(order.mcp.identity.hex), "%s", server->identity);
	is_sent = seq > 0 &&
		  gateway_send(self->gateway, &order, fds, ARRAY_SIZE(launch->streams.fds)) == 0;
	for (size_t i = 0; i < ARRAY_SIZE(launch->streams.fds); i++)
		close_fd(&fds[i]);
	if (is_sent)
		table_put(&self->by_seq, NUMBER_KEY(seq), launch);
	else
		free(launch);
}

static void on_output_poll(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct command_end *end = context;

	table_foreach(entry, &end->launches->by_seq) {
		struct mcp_launch *launch = entry->value;

		if (!launch->deadline_ms && !trap_has_process(&launch->process))
			launch->deadline_ms = clock_steady_ms() + OUTPUT_WAIT_MS;
		if (clock_steady_ms() < launch->deadline_ms)
			return;
	}
	end->ended(end->context, end->command, end->status);
	loop_drop(&end->timer);
	free(end);
}

void mcp_launches_end_command(struct mcp_launches *self, int command, int status,
			      void (*ended)(void *context, int command, int status), void *context)
{
	struct command_end *end;

	if (!self->by_seq.count) {
		ended(context, command, status);
		return;
	}
	end = xcalloc(1, sizeof(*end));
	*end = (struct command_end){
		self,  command, status,
		ended, context, .timer = loop_every(self->loop, OUTPUT_POLL_MS, on_output_poll, end)
	};
}

const struct action *mcp_launches_client(const struct mcp_launches *self, uint64_t id)
{
	const struct mcp_launch *launch = table_get(&self->by_seq, NUMBER_KEY(id));

	return launch ? &launch->streams.client.action : NULL;
}

void mcp_launches_close(struct mcp_launches *self, uint64_t id)
{
	free(table_remove(&self->by_seq, NUMBER_KEY(id)));
}

void mcp_launches_close_all(struct mcp_launches *self)
{
	table_free(&self->by_seq, free);
}
