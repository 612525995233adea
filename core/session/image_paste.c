#include "core/session/image_paste.h"

#include "core/session/client.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define DIRECTORY "/run/fumehood/clipboard"

static int open_root(const struct session *session, struct error *err)
{
	scoped_ipc_reply reply = { 0 };
	int root;

	if (client_send(session, REQUEST_VIEW, &reply, err) < 0)
		return -1;
	root = open(reply.root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return root < 0 ? error_errno(err, "open the jail") : root;
}

/* The jail can change the directory, so no link is followed, and the file is always a new one. */
static int write_image(int root, const char *name, const struct buffer *image)
{
	scoped_fd int dir = file_make_dirs(root, &DIRECTORY[1], 0755), file = -1;

	if (dir < 0)
		return -1;
	unlinkat(dir, name, 0);
	file = file_open_beneath(dir, name, O_WRONLY | O_CREAT | O_EXCL, 0644);
	return file < 0 ? -1 : file_write_all(file, image->data, image->length);
}

int image_paste(const struct session *session, const struct buffer *image, const char *extension,
		struct error *err)
{
	const struct digest digest = hash_bytes(image->data, image->length);
	scoped_free char *path = xasprintf(DIRECTORY "/%.12s.%s", digest.hex, extension);
	const struct journal_event event = { EVENT_IMAGE, .image = { path, (int64_t)image->length,
								     digest.hex } };
	const struct ipc_request request = { REQUEST_PASTE, .paste.text = path };
	scoped_fd int root = open_root(session, err);
	struct error refusal;

	if (root < 0 || client_record(session, &event, err) < 0)
		return -1;
	if (write_image(root, path_base(path), image) < 0)
		return error_errno(err, "write %s in the jail", path);
	if (client_request(session, &request, NULL, &refusal) < 0)
		return error_set(err, "it is in the jail at %s, but %s", path, refusal.message);
	return 0;
}

static char *input_of(int proc, const struct execution *execution)
{
	scoped_free char *link = xasprintf("%d/fd/0", execution->pid);

	return file_read_link(proc, link);
}

/* Returns the position after the newest assistant that runs, or 0. */
static size_t find_assistant(const struct timeline *timeline)
{
	for (size_t after = timeline->execution_count; after; after--) {
		const struct execution *execution = timeline->executions[after - 1];

		if (execution->state == EXECUTION_ACTIVE && execution->role == ROLE_ASSISTANT &&
		    !execution->by_user && !execution->housekeeping)
			return after;
	}
	return 0;
}

bool image_paste_has_reader(const struct session *session, const struct timeline *timeline)
{
	const size_t after = find_assistant(timeline);
	struct error ignored;
	scoped_fd int root = after ? open_root(session, &ignored) : -1;
	scoped_fd int proc =
		root < 0 ? -1 : file_open_beneath(root, "proc", O_PATH | O_DIRECTORY, 0);
	scoped_free char *terminal =
		proc < 0 ? NULL : input_of(proc, timeline->executions[after - 1]);
	struct process_stat status;

	if (!terminal || !text_starts(terminal, "/dev/pts/") ||
	    process_stat(&status, proc, timeline->executions[after - 1]->pid) < 0 ||
	    is_one_of(status.state, "Tt"))
		return false;
	for (size_t i = after; i < timeline->execution_count; i++) {
		const struct execution *later = timeline->executions[i];
		scoped_free char *input = later->state == EXECUTION_ACTIVE && !later->housekeeping
						  ? input_of(proc, later)
						  : NULL;

		if (text_equal(input, terminal))
			return false;
	}
	return true;
}
