#include "core/supervisor/decoys.h"

#include "core/secrets/decoy.h"
#include "core/setup/home.h"
#include "core/supervisor/approvals.h"
#include "core/util/file.h"
#include "core/util/inotify.h"
#include "core/util/loop.h"
#include "core/util/path.h"

#define SEED_FILE "decoy.seed"
#define POLL_BYTES 4096
/* Every AWS SDK opens this file at its start, so a decoy there sends them to one beside it. */
#define AWS_DIRECTORY ".aws"
#define AWS_DECOY "credentials"
#define AWS_SUBSTITUTE "credentials.local"
#define AWS_VARIABLE "AWS_SHARED_CREDENTIALS_FILE="

struct decoys {
	struct supervisor *supervisor;
	struct inotify_watcher inotify_watcher;
	char *aws_path; /* Of the decoy that the SDKs would open, or NULL. */
	bool is_polling;
};

static int open_aws_directory(const struct decoys *decoys)
{
	return file_open_beneath(decoys->supervisor->session->dir, SESSION_HOME "/" AWS_DIRECTORY,
				 O_PATH | O_DIRECTORY, 0);
}

static void divert_aws_sdks(struct decoys *decoys, const char *path)
{
	scoped_fd int dir = open_aws_directory(decoys);
	struct stat status;

	decoys->aws_path = xstrdup(path);
	if (fstatat(dir, AWS_SUBSTITUTE, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISLNK(status.st_mode))
		unlinkat(dir, AWS_SUBSTITUTE, 0);
}

/* The jail may be writing credentials of its own over the decoy, which the SDKs have to find. */
static void send_aws_sdks_back(struct decoys *decoys)
{
	scoped_fd int dir = open_aws_directory(decoys);

	free(decoys->aws_path);
	decoys->aws_path = NULL;
	if (symlinkat(AWS_DECOY, dir, AWS_SUBSTITUTE) < 0 && errno != EEXIST)
		recorder_notice(decoys->supervisor->recorder,
				"AWS tools in the jail read ~/" AWS_DIRECTORY "/" AWS_SUBSTITUTE);
}

static void on_opened(void *context, const char *path, uint32_t mask)
{
	struct decoys *decoys = context;

	if (path && decoys->aws_path && text_equal(path, decoys->aws_path))
		send_aws_sdks_back(decoys);
	if (!(mask & IN_OPEN))
		return;
	verdicts_distrust_hosts(decoys->supervisor->verdicts);
	recorder_add(decoys->supervisor->recorder,
		     EVENT_OF(EVENT_DECOY_READ, .decoy_read = { true, path ?: "" }));
}

void decoys_poll(struct decoys *decoys)
{
	if (!decoys || decoys->is_polling)
		return;
	decoys->is_polling = true;
	inotify_watcher_read(&decoys->inotify_watcher, POLL_BYTES, on_opened, decoys);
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
 * Only in the private home directory itself, and never over another file: what is kept or granted
 * is real.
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
	inotify_watcher_add(&decoys->inotify_watcher, fd, path, IN_OPEN | IN_DELETE_SELF);
	if (text_equal(in_home, AWS_DIRECTORY "/" AWS_DECOY))
		divert_aws_sdks(decoys, path);
}

void decoys_add_variables(const struct decoys *decoys, struct strlist *variables)
{
	if (!decoys || !decoys->aws_path)
		return;
	for (size_t i = 0; i < variables->count; i++)
		if (text_starts(variables->items[i], AWS_VARIABLE))
			return;
	strlist_adopt(variables, xasprintf(AWS_VARIABLE "%s/" AWS_DIRECTORY "/" AWS_SUBSTITUTE,
					   decoys->supervisor->policy.home));
}

int decoys_plant(struct supervisor *supervisor, struct known_values *values, struct error *err)
{
	const struct policy *policy = &supervisor->policy;
	/* By way of the session's directory, since the jail is still being built. */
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
	if (inotify_watcher_open(&decoys->inotify_watcher) < 0) {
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
	loop_on_readable(supervisor->loop, decoys->inotify_watcher.fd, on_ready, decoys);
	return 0;
}
