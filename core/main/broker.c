/*
 * fumehood-broker runs the user's credential and approver commands, stores logins, calls token
 * endpoints and talks to the user's ssh-agent. It takes only the requests in the table below. The
 * main process has the user's rights, and parses nothing that comes from the jail or a server: it
 * leaves that to a confined child.
 */
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "core/broker/approver_command.h"
#include "core/broker/login_file.h"
#include "core/broker/ssh_agent.h"
#include "core/broker/ssh_identify.h"
#include "core/broker/upstream.h"
#include "core/gateway/refusal.h"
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

/* One request, with the descriptors that came with it. */
struct job {
	const struct broker *broker;
	struct broker_request request;
	int reply_socket, fds[BROKER_FDS_MAX];
	struct login_file_outcome outcome;
	struct buffer content; /* For the reply. */
};

/* The number of children that run is the difference of these two. */
static unsigned int children_started;
static _Atomic unsigned int children_reaped;

static void send_reply(const struct job *job, const struct error *err)
{
	struct broker_reply reply = { err != NULL, job->outcome, err ? *err : (struct error){ 0 } };
	scoped_fd int content = file_from_bytes(buffer_text(&job->content), job->content.length);

	if (content < 0 && !err)
		error_errno(&reply.error, "write the broker's reply");
	channel_send(job->reply_socket, &reply, sizeof(reply), &content, content >= 0);
}

/* Returns whether the output ended within the limits of time and size. */
static bool read_output(int fd, struct buffer *out)
{
	int64_t until_ms = clock_steady_ms() + COMMAND_TIMEOUT_MS;
	ssize_t got = 1;

	while (got > 0 && out->length <= OUTPUT_BYTES_MAX) {
		if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1,
					    (int)MAX(until_ms - clock_steady_ms(), 0))) <= 0)
			return false;
		got = read(fd, buffer_reserve(out, CREDENTIAL_LENGTH_MAX), CREDENTIAL_LENGTH_MAX);
		buffer_commit(out, (size_t)MAX(got, 0));
	}
	return got == 0;
}

/* The command runs in the home directory, because a tool might obey files in the workspace. */
static int run_command(const char *command, const char *home, struct buffer *out, struct error *err)
{
	int ends[2], status = 0;
	bool has_ended;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0 || (child = fork()) < 0)
		return error_errno(err, "run its command");
	if (child == 0) {
		if (setpgid(0, 0) == 0 && chdir(home) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0) {
			closefrom(STDERR_FILENO + 1);
			execl("/bin/sh", "sh", "-c", command, NULL);
		}
		_exit(127);
	}
	close(ends[1]);
	has_ended = read_output(ends[0], out);
	if (!has_ended)
		kill(-child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	close(ends[0]);
	if (!has_ended)
		return error_set(err, "its command ran for over 30 seconds, or printed too much");
	return status ? error_set(err,
				  "its command ended with status %d; run it yourself to see why",
				  process_exit_code(status))
		      : 0;
}

static int serve_fetch(struct job *job, struct error *err)
{
	const struct broker_config *config = &job->broker->config;
	const struct credential_source *source;
	scoped_free char *path = NULL;

	if (job->request.index >= config->credentials.count)
		return error_set(err, "the broker has no such credential");
	source = &config->credentials.items[job->request.index];
	if (source->command)
		return run_command(source->command, config->home, &job->content, err);
	if (!source->file)
		return error_set(err, "it has neither a command nor a file");
	path = *source->file == '~' ? path_join(config->home, source->file + 2)
				    : xstrdup(source->file);
	return file_read(AT_FDCWD, path, &job->content, OUTPUT_BYTES_MAX) < 0
		       ? error_errno(err, "read %s", path)
		       : 0;
}

static void list_grant(const struct login_sources *logins, const struct grant *grant,
		       struct keyring *keyring)
{
	scoped_free char *name = xasprintf(LOGIN_NAME_START "%.100s", grant->login);
	scoped_strlist hosts = { 0 };

	if (!login_hosts(logins, grant, &hosts))
		return;
	array_foreach(const struct token, token, grant->tokens.items, grant->tokens.count) {
		const struct credential *variable = login_credential(logins, keyring, grant, token);
		struct credential listed = {
			.name = variable ? variable->name : name,
			.hosts = variable ? variable->hosts : hosts,
			.value = variable ? "" : token->value,
			.login = grant->login,
			.is_persistent = grant->is_persistent,
		};

		for (size_t i = 0; (variable || *token->value) && i < token->placeholders.count;
		     i++) {
			listed.placeholder = token->placeholders.items[i];
			schema_copy(credential_schema(),
				    array_push(keyring->tokens.items, keyring->tokens.count),
				    &listed);
		}
	}
}

static int serve_list_tokens(struct job *job, struct error *err)
{
	scoped(keyring_free) struct keyring keyring = { 0 };
	scoped_vault vault = { .lock = -1 };
	scoped_json *json = NULL;

	if (payload_read(keyring_schema(), &keyring, job->fds[0]) < 0)
		return error_errno(err, "pass the credentials to the broker");
	if (vault_open(&vault, BROKER_VAULT_FD, err) < 0)
		return -1;
	for (size_t i = 0; i < vault.count; i++)
		list_grant(&job->broker->config.logins, &vault.grants[i], &keyring);
	json = schema_to_json(keyring_schema(), &keyring, json_object());
	json_add_line(&job->content, json);
	return 0;
}

static int serve_redact(struct job *job, struct error *err)
{
	const struct login_sources *logins = &job->broker->config.logins;
	scoped(keyring_free) struct keyring keyring = { 0 };
	scoped_vault vault = { .lock = -1 };
	scoped_buffer before = { 0 };

	if (job->request.index >= logins->count)
		return error_set(err, "the broker has no such login");
	if (file_read_all(job->fds[1], &before, BROKER_CONTENT_BYTES_MAX) < 0 ||
	    file_read_all(job->fds[2], &job->content, BROKER_CONTENT_BYTES_MAX) < 0 ||
	    payload_read(keyring_schema(), &keyring, job->fds[0]) < 0)
		return error_errno(err, "pass it to the broker");
	if (vault_open(&vault, BROKER_VAULT_FD, err) < 0 ||
	    login_file_redact(&(struct login_file){ logins->items[job->request.index].file, logins,
						    &keyring, buffer_text(&before),
						    job->broker->config.cleartext },
			      &vault, &job->content, &job->outcome, err) < 0)
		return -1;
	return job->outcome.changes_vault ? vault_save(&vault, err) : 0;
}

/* A refresh token may work only once, so a call is finished even if the session ends first. */
static int serve_call(struct job *job, struct error *err)
{
	const struct upstream_route *route = &job->request.route;
	scoped_buffer response = { 0 };
	char byte;

	if ((route->address.ss_family != AF_INET && route->address.ss_family != AF_INET6) ||
	    (size_t)route->plan.proxy > ARRAY_SIZE(job->broker->proxies.items))
		return error_set(err, "the broker has no route to the server");
	if (children_started - children_reaped >= CALLS_MAX)
		return error_set(err, "%d login requests are already under way", CALLS_MAX);
	signal(SIGTERM, SIG_IGN);
	send_reply(job, NULL);
	if (upstream_answer(job->broker, job->fds[0], &job->request, &response, err) < 0) {
		error_wrap(err, "fumehood: the login request to %s failed",
			   route->plan.allowed.host);
		refusal_compose(&response, "GET ", strlen("GET "), HTTP_BAD_GATEWAY, err->message);
	}
	send_reply(job, NULL);
	_exit(read(job->reply_socket, &byte, 1) < 0 ||
	      file_write_all(job->fds[0], response.data, response.length) < 0);
}

static int read_agent_request(const struct job *job, struct agent_request *request,
			      struct error *err)
{
	if (read(job->fds[0], request, sizeof(*request)) != (ssize_t)sizeof(*request) ||
	    !agent_request_is_valid(request))
		return error_set(err, "the broker refused a malformed request for the ssh-agent");
	return 0;
}

/* This parses keys from the jail, so it gives up the means to reach the agent. */
static int serve_ssh_identify(struct job *job, struct error *err)
{
	static const int refused[] = { SCMP_SYS(socket), SCMP_SYS(connect),
				       SCMP_SYS(io_uring_setup) };
	scoped_action action = { .type = ACTION_SIGN };
	scoped_strlist guesses = { 0 };
	scoped_buffer text = { 0 };
	scoped_json *json = NULL;
	struct agent_request request;

	if (seccomp_filter_refuse(refused, ARRAY_SIZE(refused), err) < 0 ||
	    read_agent_request(job, &request, err) < 0)
		return -1;
	if (file_read_all(job->fds[1], &text, BROKER_CONTENT_BYTES_MAX) < 0)
		return error_errno(err, "pass the servers' names to the broker");
	strlist_split(&guesses, buffer_text(&text), "\n");
	if (ssh_identify(&action.sign, &request, job->broker->config.home, &guesses, err) < 0)
		return -1;
	json = schema_to_json(sign_action_schema(), &action.sign, json_object());
	json_add_line(&job->content, json);
	return 0;
}

static int serve_ssh_agent(struct job *job, struct error *err)
{
	struct agent_request request;

	if (read_agent_request(job, &request, err) < 0)
		return -1;
	if (request.kind == AGENT_OTHER ||
	    (request.kind == AGENT_SIGN_DATA && !text_equal(request.namespace, SIGN_NAMESPACE)))
		return error_set(err, "the broker passes no such request to the ssh-agent");
	return ssh_agent_ask(&job->content, &job->broker->config.ssh_agents, &request,
			     job->reply_socket, err);
}

static int serve_approve(struct job *job, struct error *err)
{
	const struct broker_config *config = &job->broker->config;

	if (!config->approver.command)
		return error_set(err, "the broker has no approver");
	return approver_command_run(&job->content, config, job->fds[0], job->reply_socket, err);
}

static const struct {
	int (*serve)(struct job *, struct error *);
	int fd_count; /* Besides the reply socket. */
	bool is_confined;
} handlers[] = {
	[BROKER_FETCH] = { serve_fetch, 0, false },
	[BROKER_LIST_TOKENS] = { serve_list_tokens, 1, true },
	[BROKER_REDACT] = { serve_redact, 3, true },
	[BROKER_CALL] = { serve_call, 1, true },
	[BROKER_SSH_IDENTIFY] = { serve_ssh_identify, 2, true },
	[BROKER_SSH_AGENT] = { serve_ssh_agent, 1, true },
	[BROKER_APPROVE] = { serve_approve, 1, false },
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

/* Returns 0 once a child has the request. */
static int dispatch(struct job *job, struct error *err)
{
	size_t kind = job->request.kind;
	bool has_failed;
	pid_t child;

	if (kind >= ARRAY_SIZE(handlers) ||
	    handlers[kind].fd_count != (job->fds[0] >= 0) + (job->fds[1] >= 0) + (job->fds[2] >= 0))
		return error_set(err, "the broker refused a request that it does not know");
	child = fork();
	children_started += child > 0;
	if (child != 0)
		return child < 0 ? error_errno(err, "start a process in the broker") : 0;
	close(BROKER_CHANNEL_FD);
	signal(SIGCHLD, SIG_DFL);
	has_failed = (handlers[kind].is_confined && confine(err) < 0) ||
		     handlers[kind].serve(job, err) < 0;
	send_reply(job, has_failed ? err : NULL);
	_exit(has_failed);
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
	if (broker->config.logins.count && ca_bundle_read(&broker->trusted_pem, err) < 0)
		return -1;
	buffer_add_text(&broker->trusted_pem, broker->config.certificates);
	return proxies_read(&broker->proxies, err);
}

int main(void)
{
	struct broker broker = { 0 };
	struct error err;
	bool is_set_up;

	program_begin(3);
	is_set_up = set_up(&broker, &err) == 0;
	for (;;) {
		struct job job = { .broker = &broker };
		int fds[1 + BROKER_FDS_MAX];
		int got = channel_receive(BROKER_CHANNEL_FD, &job.request, sizeof(job.request), fds,
					  ARRAY_SIZE(fds));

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
