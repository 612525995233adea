/* The entry points of libFuzzer, and helpers. */
#include "tests/fuzz/support.h"
#include "core/policy/layers.h"
#include "core/util/utf8.h"
#include <locale.h>

struct error ignored;

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc UNUSED, char ***argv UNUSED)
{
	const char *home = getenv("FUZZ_HOME");

	if (!home) {
		fputs("start this with tests/fuzz/run, or name an empty directory in FUZZ_HOME\n",
		      stderr);
		exit(2);
	}
	setenv("HOME", home, 1);
	unsetenv("XDG_STATE_HOME");
	unsetenv("XDG_CONFIG_HOME");
	setlocale(LC_CTYPE, "C.UTF-8");
	json_object_seed(1);
	close(home_directory("workspace"));
	fuzz_set_up();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_one((struct bytes){ (const char *)data, size });
	return 0;
}

void fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "ERROR: %s:%d: %s does not hold (last error: %s)\n", file, line, condition,
		ignored.message);
	abort();
}

__attribute__((no_sanitize("coverage"))) void require_sanitize(const struct buffer *text,
							       const char *allowed)
{
	for (size_t at = 0; at < text->length;) {
		uint32_t c = (unsigned char)text->data[at];

		at += c < 0x80 ? 1 : utf8_decode(text->data + at, text->length - at, &c);
		require(c != UTF8_INVALID && (c < 0x7f || c > 0x9f));
		require(c >= ' ' || (c && strchr(allowed, (int)c)));
	}
}

struct bytes take_bytes(struct bytes *input, size_t length)
{
	const struct bytes taken = { input->data, MIN(length, input->length) };

	input->data += taken.length;
	input->length -= taken.length;
	return taken;
}

unsigned int take_byte(struct bytes *input)
{
	return input->length ? (unsigned char)*take_bytes(input, 1).data : 0;
}

struct bytes take_until(struct bytes *input, const char *separator)
{
	const char *end = memmem(input->data, input->length, separator, strlen(separator));
	const struct bytes taken = take_bytes(input, end ? (size_t)(end - input->data) : SIZE_MAX);

	take_bytes(input, strlen(separator));
	return taken;
}

char *bytes_copy(struct bytes bytes)
{
	return memcpy(xcalloc(bytes.length + 1, 1), bytes.data, bytes.length);
}

void bytes_save(int dir, const char *name, struct bytes bytes)
{
	scoped_fd int fd = openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	require(fd >= 0 && file_write_all(fd, bytes.data, bytes.length) == 0);
}

char *home_path(const char *path)
{
	return path_join(getenv("HOME"), path);
}

int home_directory(const char *path)
{
	scoped_fd int home = open(getenv("HOME"), O_PATH | O_DIRECTORY | O_CLOEXEC);
	int dir = file_make_dirs(home, path, 0700);

	require(dir >= 0);
	return dir;
}

void load_policy(struct policy *policy, const char *command, const char *profile)
{
	scoped_free char *workspace = home_path("workspace");
	scoped_strlist profiles = { 0 };

	strlist_add(&profiles, profile);
	require(layers_load(policy, workspace, command, &profiles, &ignored) == 0);
}

struct session *empty_session(void)
{
	scoped_free char *workspace = home_path("workspace");
	struct session *session;

	require(session_create(&session, workspace, NULL, &ignored) == 0);
	close(file_make_dirs(session->dir, SESSION_UPPER, 0700));
	return session;
}
