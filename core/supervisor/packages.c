#include "core/supervisor/packages.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "core/store/directories.h"
#include "core/store/package_layers.h"
#include "core/supervisor/workspace_helper.h"

static int await_answer(int channel, int client, struct helper_message *answer, struct error *err)
{
	struct pollfd ready[] = { { channel, POLLIN, 0 }, { client, POLLRDHUP, 0 } };

	while (TEMP_FAILURE_RETRY(poll(ready, ARRAY_SIZE(ready), -1)) > 0 && !ready[1].revents) {
		if (helper_receive(channel, answer) < 0)
			return error_set(err, "fumehood-packages died");
		if (answer->type == HELPER_DONE)
			return answer->error ? error_set(err, "%s", answer->error) : 0;
		workspace_helper_forward_progress(client, &answer->progress);
	}
	return error_set(err, "the start was interrupted");
}

static int build_layer(const struct strlist *names, int client, struct recorder *recorder,
		       struct error *err)
{
	scoped_helper_message answer = { 0 };
	scoped_fd int channel = -1;
	pid_t pid =
		program_start_with_channel("fumehood-packages", &channel, NULL, 0, environ, err);
	int result;

	if (pid < 0)
		return -1;
	helper_send(channel, HELPER_MESSAGE(HELPER_ADD_PACKAGES, .packages = *names));
	result = await_answer(channel, client, &answer, err);
	if (result < 0 && kill(-pid, SIGKILL) < 0)
		kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	for (size_t i = 0; i < answer.notices.count; i++)
		recorder_notice(recorder, "%s", answer.notices.items[i]);
	return result;
}

/* Names the entry that the message is about, or else the last one. */
static int blame(const struct policy *policy, struct error *err)
{
	const struct key_entry *cause = policy_last(policy, KEY_SYSTEM_PACKAGES);

	policy_foreach(entry, policy, KEY_SYSTEM_PACKAGES) {
		scoped_free char *unknown = xasprintf("locate package %s;", entry->text);

		if (strstr(err->message, unknown))
			cause = entry;
	}
	return error_wrap(err, "packages (%s)", cause->origin);
}

int packages_add(struct mount_plan *plan, const struct policy *policy, int client,
		 struct recorder *recorder, struct error *err)
{
	scoped_strlist names = { 0 };
	scoped_free char *layer = NULL, *path = NULL;
	scoped_fd int cache = -1;

	policy_texts(policy, KEY_SYSTEM_PACKAGES, &names);
	if (!names.count)
		return 0;
	if ((cache = directory_open_state(PACKAGES_CACHE, err)) < 0)
		return -1;
	strlist_sort(&names);
	layer = package_layer_path(&names);
	if (package_layer_hold(cache, layer) < 0) {
		if (build_layer(&names, client, recorder, err) < 0)
			return blame(policy, err);
		if (package_layer_hold(cache, layer) < 0)
			return error_set(err, "the host's packages changed while the jail's were "
					      "unpacked; start again when apt has finished");
	}
	path = xasprintf("%s/" PACKAGES_CACHE "/%s", plan->places.state, layer);
	plan_add_system_layer(plan, path);
	return 0;
}
