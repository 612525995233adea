#include "core/supervisor/workspace_helper.h"

#include <poll.h>
#include <sys/socket.h>

#include "core/ipc/wire.h"
#include "core/supervisor/logins.h"
#include "core/util/channel.h"
#include "core/util/loop.h"
#include "core/util/table.h"
#include "core/workspace/file_state.h"

#define SAVE_PERIOD_MS 1000
#define DIRECTORIES_MAX 4096
#define HELPER_DIED "the workspace helper (fumehood-workspace) died"

struct workspace_helper {
	struct workspace_hooks hooks;
	struct recorder *recorder;
	pid_t pid;
	int channel, follower, root, client;
	bool follows; /* The user's saves are synced into the jail. */
	struct event *exit_watch, *follower_watch, *save_timer;
	struct helper_message plan;
	struct logins *logins;
	struct known_values *values;
	size_t shared_count; /* The helper has this many of the values. */
	char *certificates;
	struct strlist login_files;
	struct file_state *login_states; /* The state of each when it was last saved. */
	const struct policy *policy;
	struct mcp_server_list servers;
	struct file_stamp_list watched; /* The settings that could define more servers. */
	struct table directories;	/* Those in which a command has started. */
	bool needs_setup, has_files, is_waiting;
};

static int on_death(struct workspace_helper *self, struct error *err)
{
	bool was_running = self->exit_watch;

	loop_drop(&self->exit_watch);
	loop_drop(&self->save_timer);
	close_fd(&self->channel);
	error_set(err, HELPER_DIED);
	if (was_running)
		self->hooks.died(self->hooks.context, err);
	return -1;
}

/* Adds the values that the helper lacks to the message. */
static int send_with_values(const struct workspace_helper *self, struct helper_message message)
{
	if (self->values)
		message.values = known_values_from(self->values, self->shared_count);
	message.first_value = (int64_t)self->shared_count;
	return helper_send(self->channel, &message);
}

/* The request may come from a child of the helper, so the values do not count as shared yet. */
static int serve_login_request(const struct workspace_helper *self,
			       const struct helper_message *request)
{
	struct helper_message reply = { .type = HELPER_DONE };
	scoped_fd int content = -1;
	struct error err;

	if (request->type == HELPER_UPDATE_TOKENS)
		logins_update(self->logins);
	else if ((content = logins_redact(self->logins, request->login_file, request->fds,
					  &reply.outcome, &err)) < 0)
		reply.error = err.message;
	reply.fds[0] = content;
	reply.fd_count = content >= 0;
	return send_with_values(self, reply);
}

static bool has_hung_up(int client)
{
	return poll(&(struct pollfd){ client, POLLRDHUP, 0 }, 1, 0) > 0;
}

bool workspace_helper_forward_progress(int client, const struct ipc_progress *progress)
{
	struct wire wire = { .fd = client };
	int result;

	ipc_add_notice(&wire,
		       &(struct ipc_notice){ .type = NOTICE_PROGRESS, .progress = *progress });
	result = wire_flush(&wire);
	buffer_free(&wire.out);
	return result == 0 && !has_hung_up(client);
}

/* Handles what the helper sends before its answer. Returns -1 if the helper is gone. */
static int receive_answer(const struct workspace_helper *self, struct helper_message *answer)
{
	while (helper_receive(self->channel, answer) == 0) {
		if (answer->type == HELPER_PROGRESS) {
			if (!workspace_helper_forward_progress(self->client, &answer->progress))
				helper_send(self->channel, HELPER_MESSAGE(.type = HELPER_CANCEL));
		} else if (answer->type != HELPER_UPDATE_TOKENS &&
			   answer->type != HELPER_REPLACE_TOKENS) {
			return answer->type == HELPER_DONE ? 0 : -1;
		} else if (serve_login_request(self, answer) < 0) {
			break;
		}
	}
	return -1;
}

static int send_request(struct workspace_helper *self, const struct helper_message *request,
			struct error *err)
{
	if (send_with_values(self, *request) < 0)
		return on_death(self, err);
	self->shared_count = self->values ? self->values->count : 0;
	return 0;
}

static int await_answer(struct workspace_helper *self, struct helper_message *answer,
			struct error *err)
{
	int result;

	self->is_waiting = true;
	result = receive_answer(self, answer);
	self->is_waiting = false;
	if (result < 0)
		return on_death(self, err);
	if (answer->values.count) {
		known_values_extend(self->values, &answer->values, 0);
		self->shared_count = self->values->count;
	}
	for (size_t i = 0; i < answer->notices.count; i++)
		recorder_notice(self->recorder, "%s", answer->notices.items[i]);
	return answer->error ? error_set(err, "%s", answer->error) : 0;
}

static int call(struct workspace_helper *self, const struct helper_message *request,
		struct helper_message *answer, struct error *err)
{
	return send_request(self, request, err) < 0 ? -1 : await_answer(self, answer, err);
}

/* For a request whose problems come back as notices. */
static void call_bare(struct workspace_helper *self, enum helper_message_type type)
{
	scoped_helper_message answer = { 0 };
	struct error ignored;

	if (!self->is_waiting)
		call(self, HELPER_MESSAGE(.type = type), &answer, &ignored);
}

int workspace_helper_start(struct workspace_helper **out, const struct launch *launch,
			   struct recorder *recorder, struct workspace_hooks hooks,
			   struct error *err)
{
	struct workspace_helper *self = *out = xcalloc(1, sizeof(*self));

	*self = (struct workspace_helper){ hooks, recorder, .follower = -1, .root = -1,
					   .follows = !launch->origin_argv.count };
	self->pid = program_start_with_channel("fumehood-workspace", &self->channel, NULL, 0,
					       environ, err);
	return self->pid < 0
		       ? -1
		       : send_request(self, HELPER_MESSAGE(HELPER_LAUNCH, .launch = *launch), err);
}

int workspace_helper_await_plan(struct workspace_helper *self, struct error *err)
{
	return await_answer(self, &self->plan, err);
}

int workspace_helper_prepare(struct workspace_helper *self, const char *session_id, int client,
			     struct policy *policy, struct mount_plan *plan, struct error *err)
{
	scoped_helper_message answer = { 0 };
	struct error later;
	int result;

	self->client = client;
	self->policy = policy;
	if (send_request(self, HELPER_MESSAGE(HELPER_PREPARE, .session = session_id), err) < 0)
		return -1;
	result = helper_plan_unpack(&self->plan.plan, policy, plan, err);
	if (await_answer(self, &answer, result < 0 ? &later : err) < 0 || result < 0)
		return -1;
	self->needs_setup = answer.needs_setup;
	self->certificates = xstrdup(answer.certificates ?: "");
	/* A short snapshot ends before it reports any progress. */
	return has_hung_up(client) ? error_set(err, "the start was interrupted") : 0;
}

int workspace_helper_read_values(struct workspace_helper *self, struct known_values *values,
				 bool in_directories, struct error *err)
{
	const struct helper_message request = { HELPER_READ_VALUES,
						.in_directories = in_directories };
	scoped_helper_message answer = { 0 };

	self->values = values;
	/* A hook that records an event gets here while the helper is busy with another request. */
	return self->is_waiting ? 0 : call(self, &request, &answer, err);
}

static void take_servers(struct workspace_helper *self, struct helper_message *answer)
{
	for (size_t i = 0; i < answer->servers.count; i++)
		mcp_servers_add(&self->servers, &answer->servers.items[i]);
	file_stamps_free(&self->watched);
	self->watched = answer->watched;
	answer->watched = (struct file_stamp_list){ 0 };
}

int workspace_helper_populate(struct workspace_helper *self, const struct helper_populate *home,
			      struct logins *logins, int root, int view, struct error *err)
{
	const struct helper_message request = { HELPER_POPULATE, .populate = *home,
						.fds = { root, view }, .fd_count = 2 };
	scoped_helper_message answer = { 0 };

	self->logins = logins;
	if (call(self, &request, &answer, err) < 0)
		return -1;
	self->root = root;
	take_servers(self, &answer);
	self->has_files = answer.has_files;
	strlist_extend(&self->login_files, &answer.login_files);
	self->login_states = xcalloc(self->login_files.count + 1, sizeof(*self->login_states));
	return 0;
}

bool workspace_helper_needs_setup(const struct workspace_helper *self)
{
	return self->needs_setup;
}

const char *workspace_helper_certificates(const struct workspace_helper *self)
{
	return self->certificates;
}

int workspace_helper_watch_setup(struct workspace_helper *self, int channel, struct error *err)
{
	return send_request(
		self, HELPER_MESSAGE(HELPER_WATCH_SETUP, .fds = { channel }, .fd_count = 1), err);
}

/* Returns false once the follower is gone. */
static bool serve_follower(const struct workspace_helper *self)
{
	scoped_helper_message message = { 0 };

	if (helper_receive(self->follower, &message) < 0)
		return false;
	if (message.type == HELPER_EVENT) {
		scoped_event *event =
			journal_event_from_json(message.event.type, message.event.fields);

		self->hooks.synced(self->hooks.context, event);
		return true;
	}
	self->hooks.synced(self->hooks.context, NULL);
	/* Without the helper no new value was learned, so the follower must not write. */
	if (self->channel < 0)
		shutdown(self->follower, SHUT_WR);
	helper_send(self->follower, HELPER_MESSAGE(.type = HELPER_DONE));
	return true;
}

static void on_follower_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct workspace_helper *self = context;
	const char *why = "the process that follows the workspace has died; resume the session";

	if (serve_follower(self))
		return;
	loop_drop(&self->follower_watch);
	self->hooks.synced(self->hooks.context, EVENT_OF(EVENT_SYNC, .sync.behind = why));
}

/* The helper sends nothing between requests, so a readable channel may mean that it has exited. */
static void on_helper_readable(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct error err;

	if (recv(fd, &(char){ 0 }, 1, MSG_DONTWAIT) >= 0 || errno != EAGAIN)
		on_death(context, &err);
}

static void on_save_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	workspace_helper_save_files(context);
}

static int start_follower(struct workspace_helper *self, struct event_base *loop, struct error *err)
{
	int ends[2], result;

	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel to the follower");
	self->follower = ends[0];
	result = send_request(
		self, HELPER_MESSAGE(HELPER_FOLLOW, .fds = { ends[1] }, .fd_count = 1), err);
	close(ends[1]);
	if (result < 0)
		return -1;
	self->follower_watch = loop_on_readable(loop, self->follower, on_follower_readable, self);
	return 0;
}

int workspace_helper_follow(struct workspace_helper *self, struct event_base *loop,
			    struct error *err)
{
	if (self->follows && start_follower(self, loop, err) < 0)
		return -1;
	self->exit_watch = loop_on_readable(loop, self->channel, on_helper_readable, self);
	if (self->has_files)
		self->save_timer = loop_every(loop, SAVE_PERIOD_MS, on_save_timer, self);
	return 0;
}

pid_t workspace_helper_pid(const struct workspace_helper *self)
{
	return self->pid;
}

void workspace_helper_save_files(struct workspace_helper *self)
{
	if (self->save_timer)
		call_bare(self, HELPER_SAVE_FILES);
}

void workspace_helper_check_logins(struct workspace_helper *self)
{
	bool has_changed = false;

	for (size_t i = 0; self->save_timer && !self->is_waiting && i < self->login_files.count;
	     i++) {
		struct file_state now;
		struct error ignored;

		if (file_state_stat(&now, self->root, self->login_files.items[i] + 1, &ignored) < 0)
			continue;
		has_changed |= now.kind != KIND_ABSENT &&
			       !file_state_untouched(&now, &self->login_states[i]);
		self->login_states[i] = now;
	}
	if (has_changed)
		call_bare(self, HELPER_SAVE_LOGINS);
}

/* Whether the command is an assistant, or is the first one in its directory. */
static bool may_have_settings(struct workspace_helper *self, const struct exec_action *exec)
{
	if (!exec->argv.count || !exec->cwd)
		return false;
	if (!table_has(&self->directories, exec->cwd)) {
		if (self->directories.count == DIRECTORIES_MAX)
			table_free(&self->directories, NULL);
		table_put(&self->directories, exec->cwd, NULL);
		return true;
	}
	policy_foreach(entry, self->policy, KEY_SERVER_FILES)
		if (helper_is_option_of(entry->name, *exec->argv.items))
			return true;
	return false;
}

void workspace_helper_check_servers(struct workspace_helper *self, const struct action *action)
{
	struct helper_message request = { .type = HELPER_FIND_SERVERS };
	scoped_helper_message answer = { 0 };
	struct error ignored;

	if (self->is_waiting || self->root < 0)
		return;
	if (action && action->type == ACTION_EXEC && may_have_settings(self, &action->exec)) {
		request.argv = action->exec.argv;
		request.cwd = action->exec.cwd;
	} else if (!file_stamps_changed(&self->watched, self->root)) {
		return;
	}
	if (call(self, &request, &answer, &ignored) == 0)
		take_servers(self, &answer);
}

bool workspace_helper_finds_tls_server(struct workspace_helper *self)
{
	scoped_helper_message answer = { 0 };
	struct error ignored;

	return call(self, HELPER_MESSAGE(.type = HELPER_FIND_TLS), &answer, &ignored) == 0 &&
	       answer.has_tls;
}

const struct mcp_server_list *workspace_helper_mcp_servers(const struct workspace_helper *self)
{
	return &self->servers;
}

void workspace_helper_unfollow(struct workspace_helper *self)
{
	if (!self->follows)
		return;
	loop_drop(&self->follower_watch);
	shutdown(self->follower, SHUT_WR);
	while (serve_follower(self))
		continue;
	close_fd(&self->follower);
}

void workspace_helper_finish(struct workspace_helper *self)
{
	loop_drop(&self->save_timer);
	self->root = -1;
	call_bare(self, HELPER_FINISH);
}

bool workspace_helper_discard(struct workspace_helper *self)
{
	scoped_helper_message answer = { 0 };
	struct error ignored;

	loop_drop(&self->exit_watch);
	return call(self, HELPER_MESSAGE(.type = HELPER_DISCARD), &answer, &ignored) == 0 &&
	       answer.is_discarded;
}

void workspace_helper_abort(struct workspace_helper *self)
{
	if (!self)
		return;
	loop_drop(&self->exit_watch);
	call_bare(self, HELPER_ABORT);
}
