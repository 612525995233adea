#include "core/sandbox/privileges.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* These are defined here because the headers of Linux 6.1 end at Landlock ABI 2. */
#define ACCESS_ABI_2 ((1ULL << 14) - 1)
#define ACCESS_ALL ((1ULL << 15) - 1) /* ABI 3 adds truncation. */
#define ACCESS_READ                                                                                \
	(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define SCOPE_SOCKETS_AND_SIGNALS 3ULL

struct ruleset {
	uint64_t files, network, scopes;
};

struct path_rule {
	int dir;
	const char *path;
	uint64_t access; /* What is allowed beneath the path. */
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

/*
 * Enters a Landlock domain that forbids the `handled` kinds of access, except where a rule allows
 * them. It leaves out the kinds that the kernel does not know, and does nothing without Landlock.
 */
static int enter_domain(struct ruleset handled, const struct path_rule *rules, size_t count,
			struct error *err)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	scoped_fd int ruleset = -1;

	if (abi < 0 && errno != ENOSYS && errno != EOPNOTSUPP)
		return error_errno(err, "ask for the Landlock version");
	/* ABI 1 forbids every rename between directories. */
	if (abi < 2)
		return 0;
	handled.files &= abi >= 3 ? ACCESS_ALL : ACCESS_ABI_2;
	handled.scopes = abi >= 6 ? handled.scopes : 0;
	ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	if (ruleset < 0)
		return error_errno(err, "create the Landlock rules");
	array_foreach(const struct path_rule, rule, rules, count) {
		scoped_fd int fd = openat(rule->dir, rule->path, O_PATH | O_CLOEXEC);
		const struct landlock_path_beneath_attr beneath = { rule->access & handled.files,
								    fd };

		if (fd < 0 || syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH,
				      &beneath, 0) < 0)
			return error_errno(err, "add the Landlock rule for %s", rule->path);
	}
	if (syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
		return error_errno(err, "enforce the Landlock rules");
	return 0;
}

int privileges_limit_files(const struct mount_plan *plan, struct error *err)
{
	scoped_free struct path_rule *rules = NULL;
	size_t count = 0;

	*array_push(rules, count) = (struct path_rule){ AT_FDCWD, "/", ACCESS_READ };
	array_foreach(const struct mount_step, step, plan->steps.items, plan->steps.count)
		if (step->kind >= MOUNT_TEMPORARY && access(step->target, F_OK) == 0)
			*array_push(rules, count) =
				(struct path_rule){ AT_FDCWD, step->target, ACCESS_ALL };
	return enter_domain((struct ruleset){ ACCESS_ALL, .scopes = SCOPE_SOCKETS_AND_SIGNALS },
			    rules, count, err);
}

int privileges_limit_writes(const int *directories, size_t count, struct error *err)
{
	const struct ruleset writes = { ACCESS_ALL & ~ACCESS_READ,
					.scopes = SCOPE_SOCKETS_AND_SIGNALS };
	scoped_free struct path_rule *rules = xcalloc(count + 1, sizeof(*rules));

	for (size_t i = 0; i < count; i++)
		rules[i] = (struct path_rule){ directories[i], ".", ACCESS_ALL };
	rules[count] = (struct path_rule){ AT_FDCWD, "/dev/null", LANDLOCK_ACCESS_FS_WRITE_FILE };
	return enter_domain(writes, rules, count + 1, err);
}

/* A Landlock domain must restrict something, so this one forbids creating block devices. */
int privileges_isolate(struct error *err)
{
	return enter_domain((struct ruleset){ .files = LANDLOCK_ACCESS_FS_MAKE_BLOCK |
						       LANDLOCK_ACCESS_FS_REFER },
			    &(struct path_rule){ AT_FDCWD, "/", LANDLOCK_ACCESS_FS_REFER }, 1, err);
}
