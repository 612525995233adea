#include "core/sandbox/privileges.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* These are defined here because the headers of Linux 6.1 end at Landlock ABI 2. */
#define ACCESS_ABI_2 ((1ULL << 14) - 1)
#define ACCESS_TRUNCATE (1ULL << 14)
#define ACCESS_READ                                                                                \
	(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define SCOPE_SOCKETS_AND_SIGNALS 3ULL

struct ruleset {
	uint64_t files, network, scopes;
};

int privileges_drop(struct error *err)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	for (unsigned long capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
		if (prctl(PR_CAPBSET_DROP, capability) < 0)
			return error_errno(err, "drop the capabilities");
	if (prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) < 0 ||
	    syscall(SYS_capset, &header, none) < 0)
		return error_errno(err, "drop the capabilities");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_errno(err, "set no_new_privs");
	return 0;
}

static int permit_fd(int ruleset, int fd, uint64_t access)
{
	const struct landlock_path_beneath_attr rule = { .allowed_access = access,
							 .parent_fd = fd };

	return (int)syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static int add_path_rule(int ruleset, const char *path, uint64_t access, struct error *err)
{
	scoped_fd int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd < 0 || permit_fd(ruleset, fd, access) < 0)
		return error_errno(err, "add the Landlock rule for %s", path);
	return 0;
}

/*
 * Creates a ruleset that handles every access to files that the kernel knows, apart from those in
 * `unhandled`. It leaves *ruleset at -1 if Landlock is missing or too old.
 */
static int create_ruleset(int *ruleset, struct ruleset *handled, uint64_t unhandled,
			  struct error *err)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	if (abi < 0 && errno != ENOSYS && errno != EOPNOTSUPP)
		return error_errno(err, "ask for the Landlock version");
	/* ABI 1 forbids every rename between directories. */
	if (abi < 2)
		return 0;
	handled->files = (ACCESS_ABI_2 | (abi >= 3 ? ACCESS_TRUNCATE : 0)) & ~unhandled;
	handled->scopes = abi >= 6 ? SCOPE_SOCKETS_AND_SIGNALS : 0;
	*ruleset = (int)syscall(SYS_landlock_create_ruleset, handled, sizeof(*handled), 0);
	return *ruleset < 0 ? error_errno(err, "create the Landlock rules") : 0;
}

static int enforce(int ruleset, struct error *err)
{
	return syscall(SYS_landlock_restrict_self, ruleset, 0) < 0
		       ? error_errno(err, "enforce the Landlock rules")
		       : 0;
}

int privileges_limit_files(const struct mount_plan *plan, struct error *err)
{
	struct ruleset handled = { 0 };
	scoped_fd int ruleset = -1;

	if (create_ruleset(&ruleset, &handled, 0, err) < 0)
		return -1;
	if (ruleset < 0)
		return 0;
	if (add_path_rule(ruleset, "/", ACCESS_READ, err) < 0)
		return -1;
	for (size_t i = 0; i < plan->step_count; i++)
		if (plan->steps[i].kind >= MOUNT_TEMPORARY &&
		    access(plan->steps[i].target, F_OK) == 0 &&
		    add_path_rule(ruleset, plan->steps[i].target, handled.files, err) < 0)
			return -1;
	return enforce(ruleset, err);
}

int privileges_limit_writes(const int *directories, size_t count, struct error *err)
{
	struct ruleset handled = { 0 };
	scoped_fd int ruleset = -1;

	if (create_ruleset(&ruleset, &handled, ACCESS_READ, err) < 0)
		return -1;
	if (ruleset < 0)
		return 0;
	if (add_path_rule(ruleset, "/dev/null", LANDLOCK_ACCESS_FS_WRITE_FILE, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		if (permit_fd(ruleset, directories[i], handled.files) < 0)
			return error_errno(err, "add a Landlock rule");
	return enforce(ruleset, err);
}

/* A Landlock domain must restrict something, so this one forbids creating block devices. */
int privileges_isolate(struct error *err)
{
	const struct ruleset handled = {
		.files = LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_REFER,
	};
	scoped_fd int ruleset = -1;

	if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 2)
		return 0;
	ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	if (ruleset < 0 || add_path_rule(ruleset, "/", LANDLOCK_ACCESS_FS_REFER, err) < 0 ||
	    syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
		return error_errno(err, "enter a Landlock domain");
	return 0;
}
