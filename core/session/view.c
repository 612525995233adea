#include "core/session/view.h"

#include <fcntl.h>

#include "core/session/client.h"
#include "core/util/clock.h"
#include "core/workspace/mount.h"

int view_open(struct jail_fs *jail_fs, const struct session *session, struct error *err)
{
	*jail_fs = (struct jail_fs){ session, -1, -1, -1, client_record };
	if (session->pack)
		return error_set(err, "a pack has no jail, so its files and commits stay as they "
				      "are; apply its changes to a clone, and go on there");
	for (int64_t until = clock_steady_ms() + CLIENT_TIMEOUT_MS; clock_steady_ms() < until;
	     usleep(CLIENT_RETRY_US)) {
		scoped_ipc_reply reply = { 0 };

		if (session_lock(session, SESSION_RUNNING, false, err) == 0)
			return workspace_mount(jail_fs, session, false, err);
		if (client_send(session, REQUEST_VIEW, &reply, err) == 0) {
			jail_fs->view = open(reply.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
			jail_fs->root = open(reply.root, O_PATH | O_DIRECTORY | O_CLOEXEC);
			return jail_fs->view < 0 || jail_fs->root < 0
				       ? error_errno(err, "reach the jail's workspace")
				       : 0;
		}
		if (err->code != ESRCH)
			return -1;
	}
	return error_set(err, "another command is changing session %s; try again", session->id);
}

void view_close(struct jail_fs *jail_fs)
{
	workspace_unmount(jail_fs);
	if (jail_fs->session)
		session_unlock(jail_fs->session, SESSION_RUNNING);
}
