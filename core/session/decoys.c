#include "core/session/decoys.h"

#include "core/base/file.h"
#include "core/base/loop.h"
#include "core/base/path.h"
#include "core/guard/decoy.h"
#include "core/session/gate.h"
#include "core/session/home.h"
#include "core/watch/notifier.h"

#define SEED_FILE "decoy.seed"
#define POLL_BYTES 4096

struct decoys {
	struct supervisor *supervisor;
	struct notifier notifier;
	bool is_polling;
};

static void on_opened(void *context, const char *path, uint32_t mask UNUSED)
{
	const struct decoys *decoys = context;
	json_t *fields;

	if (!path)
		return;
	fields = json_pack("{sb}", "decoy", true);
	field_set_text(fields, "path", path);
	gate_distrust_hosts(decoys->supervisor->gate);
	supervisor_record(decoys->supervisor, "read", fields);
}

void decoys_poll(struct decoys *decoys)
{
	if (!decoys || decoys->is_polling)
		return;
	decoys->is_polling = true;
	notifier_read(&decoys->notifier, POLL_BYTES, on_opened, decoys);
	decoys->is_polling = false;
}

static void on_ready(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	decoys_poll(context);
}

static int read_seed(struct buffer *seed, int dir, struct error *err)
{
	if (file_read(dir, SEED_FILE, seed, HASH_LENGTH) == 0 && seed->length)
		return 0;
	hash_random(buffer_reserve(seed, HASH_LENGTH), HASH_LENGTH);
	buffer_commit(seed, HASH_LENGTH);
	return file_replace(dir, SEED_FILE, seed->data, seed->length, err);
}

static bool is_the_users(const struct policy *policy, const char *path)
{
	for (enum key key = KEY_KEEP; key <= KEY_SCRUB; key++) {
		policy_foreach(entry, policy, key) {
			scoped_free char *place = policy_place(policy, entry->text);

			if (path_beneath(path, place))
				return true;
		}
	}
	return false;
}

/*
 * Only in the private home folder itself, and never over another file: what is kept or granted is
 * real.
 */
static void plant(struct decoys *decoys, int home, const char *path, const struct buffer *content)
{
	const struct supervisor *supervisor = decoys->supervisor;
	const char *in_home = path_beneath(path, supervisor->policy.home);
	scoped_free char *inside = in_home ? path_join("/", in_home) : NULL;
	scoped_buffer there = { 0 };
	scoped_fd int fd = -1;
	struct error ignored;

	if (!inside || plan_step_at(&supervisor->layout.plan, path)->kind != STEP_HOME ||
	    is_the_users(&supervisor->policy, path))
		return;
	if (home_read(home, inside, &there, content->length) == 0
		    ? !text_equal(there.data, content->data)
		    : errno != ENOENT || home_write(home, inside, content, 0600, &ignored) < 0)
		return;
	fd = file_open_beneath(home, in_home, O_PATH, 0);
	notifier_add(&decoys->notifier, fd, path, IN_OPEN);
}

int decoys_plant(struct supervisor *supervisor, struct known_values *values, struct error *err)
{
	const struct policy *policy = &supervisor->policy;
	/* By way of the session's folder, since the jail is still being built. */
	scoped_fd int home =
		file_open_beneath(supervisor->session->dir, SESSION_HOME, O_PATH | O_DIRECTORY, 0);
	scoped_buffer seed = { 0 };
	struct decoys *decoys;

	if (!policy_number(policy, KEY_DECOYS, false))
		return 0;
	if (read_seed(&seed, supervisor->session->dir, err) < 0)
		return -1;
	decoys = supervisor->decoys = xcalloc(1, sizeof(*decoys));
	decoys->supervisor = supervisor;
	if (notifier_open(&decoys->notifier) < 0) {
		error_errno(err, "watch the decoys with inotify");
		return error_hint(
			err, "raise fs.inotify.max_user_instances, or set watch.decoys to false");
	}
	policy_foreach(entry, policy, KEY_DECOY_FILES) {
		scoped_free char *path = policy_place(policy, entry->name);
		scoped_buffer content = { 0 };

		decoy_fill(&content, values, entry->name, entry->text, seed.data);
		if (content.length)
			plant(decoys, home, path, &content);
	}
	loop_on_readable(supervisor->loop, decoys->notifier.fd, on_ready, decoys);
	return 0;
}
