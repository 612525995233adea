/*
 * fumehood-broker runs the user's credential commands, stores logins and calls token endpoints. It
 * takes only the requests in the table below. The main process has the user's rights, and parses
 * nothing that comes from the jail or a server: it leaves that to a confined child.
 */
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "core/broker/login_file.h"
#include "core/broker/upstream.h"
#include "core/gateway/refusal.h"
#include "core/ipc/payload.h"
#include "core/net/ca_bundle.h"
#include "core/net/keyring.h"
#include "core/policy/gateway_keys.h"
#include "core/sandbox/privileges.h"
#include "core/sandbox/seccomp.h"
#include "core/util/channel.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define CALLS_MAX 32
#define COMMAND_TIMEOUT_MS 30000
#define OUTPUT_BYTES_MAX (2 * (size_t)CREDENTIAL_LENGTH_MAX)

struct broker {
	struct broker_config config;
	struct upstream_settings upstream;
	struct keyring keyring;
};

/* One request, with the descriptors that came with it. */
struct job {
	struct broker *broker;
	struct broker_request request;
	int reply_socket, fds[2];
	struct login_file_outcome outcome;
	int content; /* The file to send with the reply, or -1 for an empty one. */
};

/* The number of children that run is the difference of these two. */
static unsigned int children_started;
static _Atomic unsigned int children_reaped;

static void send_reply(struct job *job, const struct error *err)
{
	struct broker_reply reply = { err != NULL, job->outcome, err ? *err : (struct error){ 0 } };
	scoped_fd int content = job->content >= 0 ? take_fd(&job->content) : file_from_bytes("", 0);

	channel_send(job->reply_socket, &reply, sizeof(reply), &content, content >= 0);
}

static int set_content(struct job *job, int file, struct error *err)
{
	job->content = file;
	return file < 0 ? error_errno(err, "write the broker's reply") : 0;
}

static int read_output(int fd, struct buffer *out)
{
	int64_t until_ms = clock_steady_ms() + COMMAND_TIMEOUT_MS;
	ssize_t got = 1;

	while (got > 0 && out->length <= OUTPUT_BYTES_MAX) {
		if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1,
					    (int)MAX(until_ms - clock_steady_ms(), 0))) <= 0)
			return -1;
		got = read(fd, buffer_reserve(out, CREDENTIAL_LENGTH_MAX), CREDENTIAL_LENGTH_MAX);
		buffer_commit(out, (size_t)MAX(got, 0));
	}
	return got == 0 ? 0 : -1;
}

/* The command runs in the home directory, because a tool might obey files in the workspace. */
static int run_command(const char *command, const char *home, struct buffer *out, struct error *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int ends[2], status = 0, finished = -1;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "run its command");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addchdir_np(&actions, home);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	errno = posix_spawn(&child, "/bin/sh", &actions, &attributes,
			    (char *[]){ "sh", "-c", (char *)command, NULL }, environ);
	close_fd(&ends[1]);
	if (!errno) {
		finished = read_output(ends[0], out);
		if (finished < 0)
			kill(-child, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	}
	close_fd(&ends[0]);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (finished < 0)
		return error_set(
			err,
			"its command did not start, ran for over 30 seconds, or printed too much");
	return status ? error_set(err,
				  "its command ended with status %d; run it yourself to see why",
				  process_exit_code(status))
		      : 0;
}

/* Appends the command's output or the file's content. It blocks for up to 30 seconds. */
static int fetch_credential(const struct credential_source *source, const char *home,
			    struct buffer *value, struct error *err)
{
	scoped_free char *path = NULL;

	if (source->command)
		return run_command(source->command, home, value, err);
	if (!source->file)
		return error_set(err, "it has neither a command nor a file");
	path = *source->file == '~' ? path_join(home, source->file + 2) : xstrdup(source->file);
	return file_read(AT_FDCWD, path, value, OUTPUT_BYTES_MAX) < 0
		       ? error_errno(err, "read %s", path)
		       : 0;
}

static int serve_fetch(struct job *job, struct error *err)
{
	const struct broker_config *config = &job->broker->config;
	scoped_buffer value = { 0 };

	if (job->request.index >= config->credentials.count)
		return error_set(err, "the broker has no such credential");
	if (fetch_credential(&config->credentials.items[job->request.index], config->home, &value,
			     err) < 0)
		return -1;
	return set_content(job, file_from_bytes(buffer_text(&value), value.length), err);
}

static int serve_set_credentials(struct job *job, struct error *err)
{
	keyring_free(&job->broker->keyring);
	return payload_read(keyring_schema(), &job->broker->keyring, job->fds[0]) < 0
		       ? error_errno(err, "pass the credentials to the broker")
		       : 0;
}

static void list_grant(const struct broker *broker, const struct grant *grant,
		       struct login_token_list *list)
{
	scoped_strlist hosts = { 0 };

	if (!login_hosts(&broker->config.logins, grant, &hosts))
		return;
	array_foreach(const struct token, token, grant->tokens.items, grant->tokens.count) {
		const struct credential *credential =
			login_credential(&broker->config.logins, &broker->keyring, grant, token);
		struct login_token listed = {
			.login = grant->login,
			.hosts = hosts,
			.value = credential ? "" : token->value,
			.credential =
				credential ? (int)(credential - broker->keyring.credentials.items)
					   : -1,
			.is_persistent = grant->is_persistent,
		};

		for (size_t i = 0; (credential || *token->value) && i < token->placeholders.count;
		     i++) {
			listed.placeholder = token->placeholders.items[i];
			schema_copy(login_token_schema(), array_push(list->items, list->count),
				    &listed);
		}
	}
}

static int serve_list_tokens(struct job *job, struct error *err)
{
	scoped(keyring_free) struct keyring listed = { 0 };
	scoped_vault vault = { .lock = -1 };

	if (vault_open(&vault, BROKER_VAULT_FD, err) < 0)
		return -1;
	for (size_t i = 0; i < vault.count; i++)
		list_grant(job->broker, &vault.grants[i], &listed.tokens);
	return set_content(job, payload_write(keyring_schema(), &listed), err);
}

static int serve_redact(struct job *job, struct error *err)
{
	const struct login_sources *logins = &job->broker->config.logins;
	scoped_vault vault = { .lock = -1 };
	scoped_buffer before = { 0 }, content = { 0 };

	if (job->request.index >= logins->count)
		return error_set(err, "the broker has no such login");
	if (file_read_all(job->fds[0], &before, BROKER_CONTENT_BYTES_MAX) < 0 ||
	    file_read_all(job->fds[1], &content, BROKER_CONTENT_BYTES_MAX) < 0)
		return error_errno(err, "pass it to the broker");
	if (vault_open(&vault, BROKER_VAULT_FD, err) < 0 ||
	    login_file_redact(&(struct login_file){ logins->items[job->request.index].file, logins,
						    &job->broker->keyring, buffer_text(&before) },
			      &vault, &content, &job->outcome, err) < 0 ||
	    (job->outcome.changes_vault && vault_save(&vault, err) < 0))
		return -1;
	return set_content(job, file_from_bytes(buffer_text(&content), content.length), err);
}

/* A refresh token may work only once, so a call is finished even if the session ends first. */
static int serve_call(struct job *job, struct error *err)
{
	const struct upstream_route *route = &job->request.route;
	scoped_buffer response = { 0 };
	char byte;

	if ((route->address.ss_family != AF_INET && route->address.ss_family != AF_INET6) ||
	    (size_t)route->plan.proxy > ARRAY_SIZE(job->broker->upstream.proxies.items))
		return error_set(err, "the broker has no route to the server");
	if (children_started - children_reaped >= CALLS_MAX)
		return error_set(err, "%d login requests are already under way", CALLS_MAX);
	signal(SIGTERM, SIG_IGN);
	send_reply(job, NULL);
	if (upstream_answer(job->fds[0], &job->request, &job->broker->upstream,
			    &job->broker->config.logins, &response, err) < 0) {
		error_wrap(err, "fumehood: the login request to %s failed",
			   route->plan.allowed.host);
		refusal_compose(&response, "GET ", strlen("GET "), HTTP_BAD_GATEWAY, err->message);
	}
	send_reply(job, NULL);
	_exit(read(job->reply_socket, &byte, 1) < 0 ||
	      file_write_all(job->fds[0], response.data, response.length) < 0);
}

static const struct request_handler {
	int (*serve)(struct job *, struct error *);
	int fd_count; /* Besides the reply socket. */
	enum { IN_MAIN_PROCESS, IN_CHILD, IN_CONFINED_CHILD } place;
} handlers[] = {
	[BROKER_FETCH] = { serve_fetch, 0, IN_CHILD },
	[BROKER_SET_CREDENTIALS] = { serve_set_credentials, 1, IN_MAIN_PROCESS },
	[BROKER_LIST_TOKENS] = { serve_list_tokens, 0, IN_CONFINED_CHILD },
	[BROKER_REDACT] = { serve_redact, 2, IN_CONFINED_CHILD },
	[BROKER_CALL] = { serve_call, 1, IN_CONFINED_CHILD },
};

/* The child can start no process, and can write only to the vault. */
static int confine(struct error *err)
{
	static const int refused[] = {
		SCMP_SYS(execve), SCMP_SYS(execveat), SCMP_SYS(fork),	SCMP_SYS(vfork),
		SCMP_SYS(clone),  SCMP_SYS(clone3),   SCMP_SYS(ptrace),
	};

	/* The environment is there for the user's commands, and may hold other secrets. */
	for (char **variable = environ; *variable; variable++)
		explicit_bzero(*variable, strlen(*variable));
	if (seccomp_filter_refuse(refused, ARRAY_SIZE(refused), err) < 0)
		return -1;
	return privileges_limit_writes((int[]){ BROKER_VAULT_FD }, 1, err);
}

static _Noreturn void run_child(struct job *job, const struct request_handler *handler)
{
	struct error err;
	bool has_failed;

	close(BROKER_CHANNEL_FD);
	signal(SIGCHLD, SIG_DFL);
	has_failed = (handler->place == IN_CONFINED_CHILD && confine(&err) < 0) ||
		     handler->serve(job, &err) < 0;
	send_reply(job, has_failed ? &err : NULL);
	_exit(has_failed);
}

/* Returns 0 once the request is answered, or a child has it. */
static int dispatch(struct job *job, struct error *err)
{
	size_t kind = job->request.kind;
	pid_t child;

	if (kind >= ARRAY_SIZE(handlers) ||
	    handlers[kind].fd_count != (job->fds[0] >= 0) + (job->fds[1] >= 0))
		return error_set(err, "the broker refused a request that it does not know");
	if (handlers[kind].place == IN_MAIN_PROCESS) {
		if (handlers[kind].serve(job, err) < 0)
			return -1;
		send_reply(job, NULL);
		return 0;
	}
	child = fork();
	if (child == 0)
		run_child(job, &handlers[kind]);
	children_started += child > 0;
	return child < 0 ? error_errno(err, "start a process in the broker") : 0;
}

static void reap_children(int number UNUSED)
{
	int saved = errno;

	while (waitpid(-1, NULL, WNOHANG) > 0)
		children_reaped++;
	errno = saved;
}

static int set_up(struct broker *broker, struct error *err)
{
	scoped_fd int config = BROKER_CONFIG_FD;

	signal(SIGCHLD, reap_children);
	/* A core dump would put tokens on disk. */
	if (setsid() < 0 || setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) < 0 ||
	    payload_read(broker_config_schema(), &broker->config, config) < 0)
		return error_errno(err, "start the broker");
	if (broker->config.logins.count && ca_bundle_read(&broker->upstream.trusted_pem, err) < 0)
		return -1;
	return proxies_read(&broker->upstream.proxies, err);
}

int main(void)
{
	struct broker broker = { 0 };
	struct error err;
	bool is_set_up;

	program_begin(3);
	is_set_up = set_up(&broker, &err) == 0;
	for (;;) {
		struct job job = { &broker, .content = -1 };
		int fds[3], got = channel_receive(BROKER_CHANNEL_FD, &job.request,
						  sizeof(job.request), fds, 3);

		if (got == 0 || (got < 0 && errno != EBADMSG))
			_exit(0);
		job.reply_socket = fds[0];
		memcpy(job.fds, fds + 1, sizeof(job.fds));
		if (job.reply_socket >= 0 && (!is_set_up || dispatch(&job, &err) < 0))
			send_reply(&job, &err);
		for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
			close_fd(&fds[i]);
	}
}
