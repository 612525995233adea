#include "core/sandbox/seccomp_filter.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

static int install(const struct seccomp_filter *filter, unsigned long flags, struct error *err)
{
	const struct sock_fprog header = { filter->length, (struct sock_filter *)filter->code };
	int result = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &header);

	return result < 0 ? error_errno(err, "install the system call filter") : result;
}

int seccomp_filter_load(const struct seccomp_filter *filter, struct error *err)
{
	return install(filter, SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH, err);
}

int seccomp_filter_listen(const struct seccomp_filter *filter, struct error *err)
{
	int listener = install(
		filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
		err);

	if (listener < 0 && err->code == EBUSY)
		return error_hint(
			err, "another supervisor watches this process already; leave its sandbox, "
			     "or on WSL2 set networkingMode=nat in .wslconfig, and run 'wsl "
			     "--shutdown'");
	return listener;
}
