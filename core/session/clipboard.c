#include "core/session/clipboard.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/process.h"

#define IMAGE_BYTES_MAX (32 << 20)
#define READ_BYTES (64 << 10)
#define TIMEOUT_MS 5000

/* The formats that models accept, best first. */
static const struct format {
	const char *type, *extension;
	size_t magic_offset;
	const char *magic;
} formats[] = {
	{ "image/png", "png", 0, "\x89PNG\r\n\x1a\n" },
	{ "image/jpeg", "jpg", 0, "\xff\xd8\xff" },
	{ "image/webp", "webp", 8, "WEBPVP8" },
	{ "image/gif", "gif", 0, "GIF8" },
};

/* `read` is followed by a type. */
static const struct tool {
	const char *display, *program, *package, *list, *read;
} tools[] = {
	{ "WAYLAND_DISPLAY", "wl-paste", "wl-clipboard", "--list-types", "--no-newline --type" },
	{ "DISPLAY", "xclip", "xclip", "-selection clipboard -out -target TARGETS",
	  "-selection clipboard -out -target" },
};

static const struct tool *choose_tool(struct error *err)
{
	const struct tool *missing = NULL;

	array_foreach(const struct tool, tool, tools, ARRAY_SIZE(tools)) {
		if (!*(getenv(tool->display) ?: ""))
			continue;
		if (process_is_installed(tool->program, getenv("PATH")))
			return tool;
		missing = missing ?: tool;
	}
	if (missing)
		error_set(err, "the clipboard needs %s; install the package %s", missing->program,
			  missing->package);
	else
		error_set(err,
			  "there is no display; set DISPLAY or WAYLAND_DISPLAY, or use ssh -X");
	return NULL;
}

/* Returns its pid, or -1. It gets none of the user's terminal. */
static pid_t start(char *const *argv, int output, int errors)
{
	posix_spawn_file_actions_t streams;
	pid_t pid;

	posix_spawn_file_actions_init(&streams);
	posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&streams, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&streams, errors, STDERR_FILENO);
	errno = posix_spawnp(&pid, argv[0], &streams, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&streams);
	return errno ? -1 : pid;
}

/* The program that owns the clipboard supplies the data, and may never finish. */
static int collect(int pipe, struct buffer *out, struct error *err)
{
	const int64_t deadline = clock_steady_ms() + TIMEOUT_MS;

	for (ssize_t got = 1; got > 0;) {
		int left_ms = (int)MAX(deadline - clock_steady_ms(), 0);

		if (!left_ms ||
		    TEMP_FAILURE_RETRY(poll(&(struct pollfd){ pipe, POLLIN, 0 }, 1, left_ms)) <= 0)
			return error_set(
				err,
				"the clipboard did not answer in 5 seconds; copy the image again");
		got = read(pipe, buffer_reserve(out, READ_BYTES), READ_BYTES);
		buffer_commit(out, (size_t)MAX(got, 0));
		if (out->length > IMAGE_BYTES_MAX)
			return error_set(err, "the image is over 32 MiB; copy a smaller one");
	}
	return 0;
}

static int run_tool(const struct tool *tool, const char *options, const char *type,
		    struct buffer *out, struct error *err)
{
	scoped_free char *line = xasprintf("%s %s %s", tool->program, options, type);
	scoped_fd int errors = file_from_bytes("", 0), reading = -1;
	scoped_buffer complaint = { 0 };
	scoped_strlist argv = { 0 };
	int ends[2], result, status = 0;
	pid_t pid;

	strlist_split(&argv, line, " ");
	if (errors < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "run %s", tool->program);
	reading = ends[0];
	pid = start(argv.items, ends[1], errors);
	result = pid < 0 ? error_errno(err, "run %s", tool->program) : 0;
	close(ends[1]);
	if (result < 0)
		return -1;
	result = collect(reading, out, err);
	if (result < 0)
		kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (result < 0 || status == 0)
		return result;
	file_read_from_start(errors, &complaint, READ_BYTES);
	return error_set(err, "copy an image first, or check %s; %s said: %.*s", tool->display,
			 tool->program, (int)MIN(strcspn(buffer_text(&complaint), "\n"), 200),
			 buffer_text(&complaint));
}

/* A program may offer one format and supply another. */
static const char *recognise(const struct buffer *image, struct error *err)
{
	array_foreach(const struct format, format, formats, ARRAY_SIZE(formats))
		if (image->length > format->magic_offset &&
		    text_starts(image->data + format->magic_offset, format->magic))
			return format->extension;
	error_set(err, "what the clipboard offers as an image is not one; copy it again");
	return NULL;
}

const char *clipboard_read_image(struct buffer *image, struct error *err)
{
	const struct tool *tool = choose_tool(err);
	scoped_buffer listing = { 0 };
	scoped_strlist types = { 0 };

	if (!tool || run_tool(tool, tool->list, "", &listing, err) < 0)
		return NULL;
	strlist_split(&types, listing.data, "\n");
	array_foreach(const struct format, format, formats, ARRAY_SIZE(formats))
		if (strlist_has(&types, format->type))
			return run_tool(tool, tool->read, format->type, image, err) < 0
				       ? NULL
				       : recognise(image, err);
	error_set(err, "the clipboard has no image; copy a PNG, JPEG, WebP or GIF");
	return NULL;
}
