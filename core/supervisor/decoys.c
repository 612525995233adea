#include "core/supervisor/decoys.h"

#include "core/sandbox/home_files.h"
#include "core/secrets/known_values.h"
#include "core/util/buffer.h"
#include "core/util/encoding.h"
#include "core/util/file.h"
#include "core/util/hash.h"
#include "core/util/inotify.h"
#include "core/util/loop.h"
#include "core/util/path.h"

#define POLL_BYTES 4096
/* Every AWS SDK opens ~/.aws/credentials on start, so a variable points them to a substitute. */
#define AWS_DIRECTORY ".aws"
#define AWS_DECOY "credentials"
#define AWS_SUBSTITUTE "credentials.local"
#define AWS_VARIABLE "AWS_SHARED_CREDENTIALS_FILE="
#define RANDOM_LENGTH_MAX 256

static const char *const alphabets[][2] = {
	{ "${upper:", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567" },
	{ "${alnum:", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789" },
	{ "${hex:", "0123456789abcdef" },
};

static void add_random(struct buffer *out, const char *alphabet, size_t length, const char *name,
		       const char *seed)
{
	for (size_t done = 0; done < length;) {
		scoped_free char *source = xasprintf("%s %s %zu", seed, name, out->length);
		const struct digest digest = hash_bytes(source, strlen(source));

		for (size_t i = 0; i < HASH_LENGTH && done < length; i += 2, done++)
			buffer_add_byte(out, alphabet[(size_t)(hex_digit(digest.hex[i]) * 16 +
							       hex_digit(digest.hex[i + 1])) %
						      strlen(alphabet)]);
	}
}

/*
 * Appends the template with each ${upper:N}, ${alnum:N} and ${hex:N} replaced by characters derived
 * from the seed, and adds the generated strings to the known values.
 */
static void decoy_fill(struct buffer *out, struct known_values *values, const char *name,
		       const char *template, const char *seed)
{
	scoped_free char *label = xasprintf(DECOY_NAME_START "%.100s", name);

	while (*template) {
		size_t kind = 0, start = out->length, length = 0;
		char *end = NULL;

		while (kind < ARRAY_SIZE(alphabets) && !text_starts(template, alphabets[kind][0]))
			kind++;
		if (kind < ARRAY_SIZE(alphabets))
			length = strtoul(template + strlen(alphabets[kind][0]), &end, 10);
		if (!end || *end != '}' || length > RANDOM_LENGTH_MAX) {
			buffer_add_byte(out, *template ++);
			continue;
		}
		add_random(out, alphabets[kind][1], length, name, seed);
		if (length >= 2 * (size_t)VALUE_LENGTH_MIN)
			known_values_add(values, label, out->data + start, false);
		template = end + 1;
	}
}

struct decoys {
	const struct policy *policy;
	struct strlist paths, contents; /* Of each decoy, in the same order. */
	int root;			/* The jail's. */
	struct recorder *recorder;
	struct verdicts *verdicts;
	struct inotify_watcher watcher;
	char *aws_path; /* The decoy that the SDKs would open, or NULL. */
	bool is_polling;
};

static int open_aws_directory(const struct decoys *decoys)
{
	scoped_free char *path = path_join(decoys->policy->home, AWS_DIRECTORY);

	return file_open_beneath(decoys->root, path + 1, O_PATH | O_DIRECTORY, 0);
}

static void divert_aws_sdks(struct decoys *decoys, const char *path)
{
	scoped_fd int dir = open_aws_directory(decoys);
	struct stat status;

	free(decoys->aws_path); /* Several profiles can name the decoy. */
	decoys->aws_path = xstrdup(path);
	if (fstatat(dir, AWS_SUBSTITUTE, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISLNK(status.st_mode))
		unlinkat(dir, AWS_SUBSTITUTE, 0);
}

/* The jail may be writing credentials of its own over the decoy, which the SDKs have to find. */
static void restore_aws_sdks(struct decoys *decoys)
{
	scoped_fd int dir = open_aws_directory(decoys);

	free(decoys->aws_path);
	decoys->aws_path = NULL;
	if (symlinkat(AWS_DECOY, dir, AWS_SUBSTITUTE) < 0 && errno != EEXIST)
		recorder_notice(decoys->recorder,
				"AWS tools in the jail read ~/" AWS_DIRECTORY "/" AWS_SUBSTITUTE);
}

static void on_opened(void *context, const char *path, uint32_t mask)
{
	struct decoys *decoys = context;

	if (path && decoys->aws_path && text_equal(path, decoys->aws_path))
		restore_aws_sdks(decoys);
	if (!(mask & IN_OPEN))
		return;
	verdicts_distrust_hosts(decoys->verdicts);
	recorder_add(decoys->recorder,
		     EVENT_OF(EVENT_DECOY_READ, .decoy_read = { true, path ?: "" }));
}

void decoys_poll(struct decoys *decoys)
{
	if (!decoys || decoys->is_polling)
		return;
	decoys->is_polling = true;
	inotify_watcher_read(&decoys->watcher, POLL_BYTES, on_opened, decoys);
	decoys->is_polling = false;
}

static void on_ready(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	decoys_poll(context);
}

static int read_seed(struct buffer *seed, int dir, struct error *err)
{
	if (file_read(dir, SESSION_DECOY_SEED, seed, HASH_LENGTH) == 0 && seed->length)
		return 0;
	hash_random(buffer_reserve(seed, HASH_LENGTH), HASH_LENGTH);
	buffer_commit(seed, HASH_LENGTH);
	return file_replace(dir, SESSION_DECOY_SEED, seed->data, seed->length, err);
}

static bool is_from_host(const struct policy *policy, const char *path)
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
 * A decoy goes only in the private home directory itself, and never replaces another file, because
 * kept and granted files are real.
 */
static void plant(struct decoys *decoys, const struct mount_plan *plan, const char *path,
		  const char *text)
{
	const char *in_home = path_beneath(path, decoys->policy->home);
	scoped_buffer content = { 0 }, there = { 0 };
	scoped_fd int fd = -1;
	struct error ignored;

	if (!*text || !in_home || plan_step_at(plan, path)->kind != MOUNT_HOME ||
	    is_from_host(decoys->policy, path))
		return;
	buffer_add_text(&content, text);
	if (home_read(decoys->root, path, &there, content.length) == 0
		    ? !text_equal(there.data, text)
		    : errno != ENOENT ||
			      home_write(decoys->root, path, &content, 0600, &ignored) < 0)
		return;
	fd = file_open_beneath(decoys->root, path + 1, O_PATH, 0);
	inotify_watcher_add(&decoys->watcher, fd, path, IN_OPEN | IN_DELETE_SELF);
	if (text_equal(in_home, AWS_DIRECTORY "/" AWS_DECOY))
		divert_aws_sdks(decoys, path);
}

void decoys_plant(struct decoys *decoys, const struct mount_plan *plan, int root)
{
	if (!decoys)
		return;
	decoys->root = root;
	for (size_t i = 0; i < decoys->paths.count; i++)
		plant(decoys, plan, decoys->paths.items[i], decoys->contents.items[i]);
}

void decoys_add_variables(const struct decoys *decoys, struct strlist *variables)
{
	if (!decoys || !decoys->aws_path)
		return;
	for (size_t i = 0; i < variables->count; i++)
		if (text_starts(variables->items[i], AWS_VARIABLE))
			return;
	strlist_adopt(variables, xasprintf(AWS_VARIABLE "%s/" AWS_DIRECTORY "/" AWS_SUBSTITUTE,
					   decoys->policy->home));
}

int decoys_new(struct decoys **out, const struct policy *policy, int session_dir,
	       struct known_values *values, struct error *err)
{
	scoped_buffer seed = { 0 };
	struct decoys *decoys;

	*out = NULL;
	if (!policy_number(policy, KEY_DECOYS, false))
		return 0;
	if (read_seed(&seed, session_dir, err) < 0)
		return -1;
	decoys = *out = xcalloc(1, sizeof(*decoys));
	decoys->policy = policy;
	if (inotify_watcher_open(&decoys->watcher) < 0) {
		error_errno(err, "watch the decoys with inotify");
		return error_hint(
			err, "raise fs.inotify.max_user_instances, or set watch.decoys to false");
	}
	policy_foreach(entry, policy, KEY_DECOY_FILES) {
		scoped_buffer content = { 0 };

		decoy_fill(&content, values, entry->name, entry->text, seed.data);
		strlist_adopt(&decoys->paths, policy_place(policy, entry->name));
		strlist_add(&decoys->contents, buffer_text(&content));
	}
	return 0;
}

void decoys_watch(struct decoys *decoys, struct event_base *loop, struct recorder *recorder,
		  struct verdicts *verdicts)
{
	if (!decoys)
		return;
	decoys->recorder = recorder;
	decoys->verdicts = verdicts;
	loop_on_readable(loop, decoys->watcher.fd, on_ready, decoys);
}
