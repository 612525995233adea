#include "core/sandbox/cgroup.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define PREFIX "fumehood-"
#define SCOPE_TIMEOUT_MS 5000
#define CPU_PERIOD_US 100000

static int write_setting(const char *directory, const char *file, const char *text)
{
	scoped_free char *path = path_join(directory, file);
	scoped_fd int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : file_write_all(fd, text, strlen(text));
}

static bool write_number(const char *directory, const char *file, uint64_t number)
{
	scoped_free char *text = xasprintf("%" PRIu64, number);

	return write_setting(directory, file, text) == 0;
}

static char *directory_of(pid_t pid)
{
	scoped_free char *path = xasprintf("/proc/%d/cgroup", pid);
	scoped_buffer text = { 0 };
	struct statfs system;
	const char *line;

	buffer_add_byte(&text, '\n');
	if (statfs(CGROUP_ROOT, &system) < 0 || system.f_type != CGROUP2_SUPER_MAGIC ||
	    file_read(AT_FDCWD, path, &text, 1 << 16) < 0 || !(line = strstr(text.data, "\n0::/")))
		return NULL;
	line += strlen("\n0::");
	return xasprintf(CGROUP_ROOT "%.*s", (int)strcspn(line, "\n"), line);
}

/* Root owns every cgroup, so for root only the user.delegate attribute shows delegation. */
static bool is_delegated(const char *directory)
{
	struct stat status;

	return stat(directory, &status) == 0 && status.st_uid == geteuid() &&
	       (geteuid() || getxattr(directory, "user.delegate", NULL, 0) > 0);
}

/* The kernel refuses this for a cgroup that has processes of its own. */
static bool enable_controllers(const char *directory)
{
	bool has_memory = write_setting(directory, "cgroup.subtree_control", "+memory") == 0;

	if (has_memory) {
		write_setting(directory, "cgroup.subtree_control", "+pids");
		write_setting(directory, "cgroup.subtree_control", "+cpu");
	}
	return has_memory;
}

static bool has_systemd(void)
{
	const char *runtime = getenv("XDG_RUNTIME_DIR");
	scoped_free char *socket = runtime ? path_join(runtime, "systemd/private") : NULL;

	return socket && access(socket, F_OK) == 0;
}

static bool ask_for_scope(const char *unit, pid_t helper)
{
	scoped_free char *command = xasprintf(
		"busctl --user --quiet --timeout=5 call org.freedesktop.systemd1 "
		"/org/freedesktop/systemd1 org.freedesktop.systemd1.Manager StartTransientUnit "
		"ssa(sv)a(sa(sv)) %s fail 3 PIDs au 2 %d %d Delegate b true "
		"CollectMode s inactive-or-failed 0",
		unit, getpid(), helper);
	scoped_strlist argv = { 0 };
	struct error ignored;

	strlist_split(&argv, command, " ");
	return process_call(argv.items, &ignored) == 0;
}

/* systemd owns the cgroup tree, and delegates a subtree only to a unit that asks for one. */
static char *find_in_scope(pid_t helper, struct error *err)
{
	scoped_free char *unit = xasprintf(PREFIX "%d.scope", getpid());
	bool asked = ask_for_scope(unit, helper);

	for (int64_t until_ms = clock_steady_ms() + SCOPE_TIMEOUT_MS;
	     asked && clock_steady_ms() < until_ms; usleep(500)) {
		scoped_free char *scope = directory_of(getpid());
		scoped_free char *helpers_scope = directory_of(helper);
		scoped_free char *leaf = scope ? path_join(scope, "supervisor") : NULL;

		if (!scope || !text_equal(path_base(scope), unit) ||
		    !text_equal(scope, helpers_scope))
			continue;
		if (mkdir(leaf, 0755) == 0 && write_setting(leaf, "cgroup.procs", "0") == 0 &&
		    write_number(leaf, "cgroup.procs", (uint64_t)helper) &&
		    enable_controllers(scope))
			return xstrdup(scope);
		break;
	}
	error_set(
		err,
		"systemd gave no scope with a memory controller; check 'systemctl --user status'");
	return NULL;
}

/* Finds the nearest delegated ancestor, because each step up escapes the limits of one cgroup. */
static char *find_delegated(const char *own, struct error *err)
{
	scoped_free char *directory = xstrdup(own);

	for (; path_beneath(directory, CGROUP_ROOT); *strrchr(directory, '/') = '\0')
		if (is_delegated(directory) && enable_controllers(directory))
			return xstrdup(directory);
	error_set(err, "no cgroup is delegated to you");
	return NULL;
}

/* Removes the cgroups that killed supervisors left behind. */
static void remove_stale(const char *directory)
{
	scoped_fd int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };
	uint64_t pid;

	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++)
		if (text_starts(names.items[i], PREFIX) &&
		    text_number(names.items[i] + strlen(PREFIX), INT32_MAX, &pid) &&
		    (kill((pid_t)pid, 0) < 0 || (pid_t)pid == getpid()))
			unlinkat(dir, names.items[i], AT_REMOVEDIR);
}

static void set_limits(const char *path, struct limits *limits)
{
	limits->cgroup_memory =
		limits->memory_bytes && write_number(path, "memory.max", limits->memory_bytes);
	if (limits->cgroup_memory)
		write_number(path, "memory.swap.max", 0);
	limits->cgroup_processes =
		limits->processes && write_number(path, "pids.max", limits->processes + 1);
	limits->cgroup_cpus =
		limits->milli_cpus &&
		write_number(path, "cpu.max", limits->milli_cpus * CPU_PERIOD_US / 1000);
}

void cgroup_open(struct cgroup *cgroup, struct limits *limits, pid_t helper)
{
	scoped_free char *own = directory_of(getpid());
	scoped_free char *parent = !own		   ? NULL
				   : has_systemd() ? find_in_scope(helper, &cgroup->why_not)
						   : find_delegated(own, &cgroup->why_not);

	if (!own)
		error_set(&cgroup->why_not, CGROUP_ROOT " is not a cgroup v2 tree");
	if (!parent)
		return;
	remove_stale(parent);
	cgroup->path = xasprintf("%s/" PREFIX "%d", parent, getpid());
	if (mkdir(cgroup->path, 0755) == 0) {
		set_limits(cgroup->path, limits);
		return;
	}
	error_errno(&cgroup->why_not, "make %s", cgroup->path);
	cgroup_close(cgroup);
}

int cgroup_add(const struct cgroup *cgroup, pid_t pid, struct error *err)
{
	if (cgroup->path && !write_number(cgroup->path, "cgroup.procs", (uint64_t)pid))
		return error_errno(err, "move the jail into %s", cgroup->path);
	return 0;
}

void cgroup_close(struct cgroup *cgroup)
{
	if (cgroup->path)
		rmdir(cgroup->path);
	free(cgroup->path);
	cgroup->path = NULL;
}

bool limits_pin_cpus(const struct limits *limits)
{
	return limits->milli_cpus && !limits->cgroup_cpus;
}

uint64_t limits_temporary_bytes(const struct limits *limits)
{
	uint64_t half = limits->memory_bytes / 2;

	return half && limits->disk_bytes ? MIN(half, limits->disk_bytes) : half;
}
