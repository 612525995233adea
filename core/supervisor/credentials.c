#include "core/supervisor/credentials.h"

#include <ctype.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "core/supervisor/alerts.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define COMMAND_PATIENCE_MS 30000
#define REFRESH_GAP_MS 2000

struct refresher {
	struct network *network;
	const struct credential_source *source;
	size_t index; /* Among the gateway's credentials. */
	struct event *timer;
	bool is_busy;
	int64_t fetched_ms;
	struct buffer value; /* These three are the outcome of a fetch. */
	int result;
	struct error error;
};

static int read_output(int fd, struct buffer *out)
{
	int64_t until_ms = clock_steady_ms() + COMMAND_PATIENCE_MS;
	ssize_t got = 1;

	while (got > 0 && out->length <= 2 * (size_t)CREDENTIAL_LENGTH_MAX) {
		if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1,
					    (int)MAX(until_ms - clock_steady_ms(), 0))) <= 0)
			return -1;
		got = read(fd, buffer_reserve(out, CREDENTIAL_LENGTH_MAX), CREDENTIAL_LENGTH_MAX);
		buffer_commit(out, (size_t)MAX(got, 0));
	}
	return got == 0 ? 0 : -1;
}

/* In the home directory, and not in the workspace, whose files a tool might obey. */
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
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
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

static int check_value(struct buffer *value, struct error *err)
{
	while (value->length && isspace((unsigned char)value->data[value->length - 1]))
		buffer_truncate(value, value->length - 1);
	buffer_consume(value, strspn(buffer_text(value), " \t\r\n"));
	for (size_t i = 0; i < value->length; i++)
		if (value->data[i] < ' ' || value->data[i] > '~')
			return error_set(err, "its value is not one line of plain ASCII, so it "
					      "cannot go in a header");
	if (value->length < VALUE_LENGTH_MIN || value->length > CREDENTIAL_LENGTH_MAX)
		return error_set(err, "its value has %zu characters, and needs 8 to 4,096",
				 value->length);
	return 0;
}

static void fetch(void *context)
{
	struct refresher *self = context;
	const struct credential_source *source = self->source;
	const char *home = self->network->supervisor->policy.home;
	scoped_free char *path = source->file ? path_join(*source->file == '~' ? home : "/",
							  source->file + 1 + (*source->file == '~'))
					      : NULL;

	buffer_truncate(&self->value, 0);
	self->result = 0;
	if (source->command)
		self->result = run_command(source->command, home, &self->value, &self->error);
	else if (!path)
		buffer_add_text(&self->value, source->value ? source->value : getenv(source->name));
	else if (file_read(AT_FDCWD, path, &self->value, 2 * (size_t)CREDENTIAL_LENGTH_MAX) < 0)
		self->result = error_errno(&self->error, "read %s", path);
	if (self->result == 0)
		self->result = check_value(&self->value, &self->error);
	self->fetched_ms = clock_steady_ms();
}

static void complain(struct refresher *self, const char *consequence)
{
	scoped_free char *message = xasprintf("the credential %s %s: %s", self->source->name,
					      consequence, self->error.message);

	if (network_is_first_report(self->network, message))
		alerts_raise(self->network->supervisor->alerts,
			     &ALERT_OF_FAILURE("credential", SEVERITY_LOW, message));
}

static void on_fetched(void *context)
{
	struct refresher *self = context;
	struct network *network = self->network;
	struct gateway_order order = { .kind = ORDER_CREDENTIAL, .id = self->index };

	self->is_busy = false;
	loop_soon(self->timer, self->source->refresh_s * 1000);
	if (self->result < 0)
		complain(self, "keeps its old value");
	if (self->result < 0 ||
	    text_equal(self->value.data, network->config.credentials[self->index].value))
		return;
	config_set_credential(&network->config, self->index, self->value.data);
	snprintf(order.text, sizeof(order.text), "%s", self->value.data);
	gateway_send(&network->gateway, &order, NULL, 0);
	recorder_add(network->supervisor->recorder,
		     EVENT_OF(EVENT_REFRESH, .refresh.credential = self->source->name));
}

static void on_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct refresher *self = context;

	if (self->is_busy)
		return;
	self->is_busy = true;
	workers_run(self->network->resolvers, fetch, on_fetched, self);
}

/*
 * A variable that is passed by another name, or by a glob, would hand the real value in after all.
 */
static void cover_up(struct strlist *environment, const struct credential *credential)
{
	for (size_t i = 0; i < environment->count; i++)
		text_replace(&environment->items[i], credential->value, credential->placeholder);
	strlist_adopt(environment,
		      xasprintf("%s=%s", credential->source->name, credential->placeholder));
}

static void withhold(struct strlist *environment, const char *name)
{
	for (size_t i = 0; i < environment->count; i++)
		if (text_starts(environment->items[i], name) &&
		    environment->items[i][strlen(name)] == '=')
			environment->items[i][strlen(name) + 1] = '\0';
}

static void load(struct refresher *self, struct strlist *environment)
{
	struct gateway_config *config = &self->network->config;
	struct credential *credential = &config->credentials[config->credential_count];

	fetch(self);
	if (self->result < 0) {
		withhold(environment, self->source->name);
		return;
	}
	self->index = config->credential_count++;
	*credential =
		(struct credential){ self->source,
				     .placeholder = credential_placeholder(self->value.data) };
	config_set_credential(config, self->index, self->value.data);
	known_values_add(&config->values, self->source->name, credential->placeholder, true);
	cover_up(environment, credential);
	if (self->source->file || self->source->command) {
		self->timer = evtimer_new(self->network->supervisor->loop, on_due, self);
		loop_soon(self->timer, self->source->refresh_s * 1000);
	}
}

int credentials_load(struct network *network, struct strlist *environment, struct error *err)
{
	if (network->keys.credential_count > CREDENTIALS_MAX)
		return error_set(err, "the profiles name %zu credentials, and %d is the most",
				 network->keys.credential_count, CREDENTIALS_MAX);
	for (size_t i = 0; i < network->keys.credential_count; i++) {
		const struct credential_source *source = &network->keys.credentials[i];
		const char *value = source->value ? source->value : getenv(source->name);

		if (source->is_withheld ||
		    (!source->file && !source->command && !(value && *value)))
			continue;
		network->refreshers[i] = xcalloc(1, sizeof(struct refresher));
		*network->refreshers[i] = (struct refresher){ network, .source = source };
		load(network->refreshers[i], environment);
	}
	return 0;
}

void credentials_begin(struct network *network)
{
	for (size_t i = 0; i < network->keys.credential_count; i++)
		if (network->refreshers[i] && network->refreshers[i]->result < 0)
			complain(network->refreshers[i], "is left out");
}

void credentials_refresh(struct network *network, uint32_t which)
{
	for (size_t i = 0; i < network->keys.credential_count; i++) {
		struct refresher *self = network->refreshers[i];

		if (!self || !self->timer || self->is_busy || !(which >> self->index & 1))
			continue;
		event_del(self->timer);
		loop_soon(self->timer,
			  (int)MAX(self->fetched_ms + REFRESH_GAP_MS - clock_steady_ms(), 0));
	}
}
