#include "core/setup/helper_confinement.h"

#include <seccomp.h>

#include "core/sandbox/privileges.h"
#include "core/sandbox/seccomp.h"
#include "core/util/file.h"

int helper_forbid_network(struct error *err)
{
	/* io_uring can open sockets, and the other calls can take them from another process. */
	static const int refused[] = {
		SCMP_SYS(socket), SCMP_SYS(connect),	 SCMP_SYS(io_uring_setup),
		SCMP_SYS(ptrace), SCMP_SYS(pidfd_getfd), SCMP_SYS(process_vm_writev),
	};

	return seccomp_filter_refuse(refused, ARRAY_SIZE(refused), err);
}

int helper_limit_writes(const struct session *session, const char *state, int jail_root,
			struct error *err)
{
	scoped_fd int state_dir = open(state, O_PATH | O_CLOEXEC);
	/* Each git process enters a user namespace, and writes its own id maps in /proc. */
	scoped_fd int proc = open("/proc", O_PATH | O_CLOEXEC);
	const int writable[] = { state_dir, session->dir, jail_root, proc };

	return privileges_limit_writes(writable, ARRAY_SIZE(writable), err);
}
