#include "core/session/view.h"

#include <sys/wait.h>

#include "core/base/channel.h"
#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/jail/mounts.h"
#include "core/jail/stage.h"
#include "core/session/client.h"

/* Of a jail that has just ended. */
static int await_unmount(const struct session *session, struct error *err)
{
	if (session_lock(session, SESSION_MOUNTS, true, err) < 0)
		return -1;
	session_unlock(session, SESSION_MOUNTS);
	return 0;
}

/* Where only the returned descriptor reaches it. */
static int mount_apart(const struct session *session, enum step_kind kind, const char *source,
		       struct error *err)
{
	int ends[2], fd = -1;
	pid_t helper;

	if (await_unmount(session, err) < 0)
		return -1;
	if (channel_open(ends) < 0)
		return error_errno(err, "open a channel");
	helper = fork();
	if (helper == 0) {
		fd = mounts_enter_alone(session->path, kind, source, err);
		_exit(channel_send(ends[1], err, sizeof(*err), &fd, fd >= 0) < 0);
	}
	close(ends[1]);
	if (channel_receive(ends[0], err, sizeof(*err), &fd, 1) <= 0)
		error_set(err, "the helper that mounts the workspace died");
	close(ends[0]);
	if (helper > 0)
		TEMP_FAILURE_RETRY(waitpid(helper, NULL, 0));
	return fd;
}

static int mount_view(const struct session *session, struct error *err)
{
	struct overlay overlay;
	int ready;

	if (await_unmount(session, err) < 0 ||
	    stage_prepare(session->dir, session->workspace, err) < 0)
		return -1;
	ready = overlay_open(&overlay, session, err) < 0 ? -1 : overlay_mend(&overlay, err);
	overlay_close(&overlay);
	return ready < 0 ? -1 : mount_apart(session, STEP_WORKSPACE, session->workspace, err);
}

static int open_git_folder(const struct session *session, const char *path, struct error *err)
{
	scoped_json *reply = client_request(session, json_pack("{ss}", "op", "view"), err);
	scoped_fd int root =
		reply ? open(field_text(reply, "root"), O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	int dir = root < 0 ? -1 : file_open_beneath(root, path + 1, O_PATH | O_DIRECTORY, 0);

	if (!reply)
		return err->code == ESRCH ? mount_apart(session, STEP_GIT, path, err) : -1;
	return dir < 0 ? error_errno(err, "reach the jail's git folder") : dir;
}

int view_open(struct rewriter *rewriter, const struct session *session, struct error *err)
{
	*rewriter = (struct rewriter){ session, -1, client_record, open_git_folder };
	if (session->pack)
		return error_set(err, "a pack has no jail, so its files and commits stay as they "
				      "are; apply its changes to a clone, and go on there");
	for (int64_t until = clock_steady_ms() + CLIENT_PATIENCE_MS; clock_steady_ms() < until;
	     usleep(CLIENT_RETRY_US)) {
		scoped_json *reply = NULL;

		if (session_lock(session, SESSION_RUNNING, false, err) == 0)
			return (rewriter->view = mount_view(session, err)) < 0 ? -1 : 0;
		reply = client_request(session, json_pack("{ss}", "op", "view"), err);
		if (reply) {
			rewriter->view =
				open(field_text(reply, "path"), O_PATH | O_DIRECTORY | O_CLOEXEC);
			return rewriter->view < 0 ? error_errno(err, "reach the jail's workspace")
						  : 0;
		}
		if (err->code != ESRCH)
			return -1;
	}
	return error_set(err, "another command is changing session %s; try again", session->id);
}

void view_close(struct rewriter *rewriter)
{
	close_fd(&rewriter->view);
	if (rewriter->session)
		session_unlock(rewriter->session, SESSION_RUNNING);
}
