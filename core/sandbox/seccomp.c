#include "core/sandbox/seccomp.h"

#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "core/sandbox/sandbox.h"
#include "core/util/channel.h"
#include "core/util/file.h"

#define CALL_NEWEST_KNOWN 462 /* mseal */
#define LOW_32_BITS 0xffffffffU
/* The supervisor answers with EPERM. If it is gone, the kernel answers with ENOSYS. */
#define REFUSE SCMP_ACT_NOTIFY
#define S SCMP_SYS
#define IOCTL_SET_FLAGS SECCOMP_IOW(4, __u64)
#define FLAG_SYNC_WAKE_UP 1UL

/* Without a user namespace of its own, the jail has no right to these anyway. */
static const int mounting[] = {
	S(mount),   S(umount2), S(pivot_root), S(chroot),    S(fsopen),	       S(fsconfig),
	S(fsmount), S(fspick),	S(move_mount), S(open_tree), S(mount_setattr), S(setns),
};

static const int refused[] = {
	S(bpf),		  S(keyctl),	      S(add_key),	  S(request_key),
	S(syslog),	  S(perf_event_open), S(userfaultfd),	  S(open_by_handle_at),
	S(fanotify_init), S(kexec_load),      S(kexec_file_load), S(init_module),
	S(finit_module),  S(delete_module),   S(quotactl),	  S(quotactl_fd),
	S(acct),	  S(swapon),	      S(swapoff),	  S(reboot),
	S(iopl),	  S(ioperm),	      S(modify_ldt),	  S(vhangup),
};

/* Programs fall back from these when they seem not to exist. A filter cannot read their flags. */
static const int absent[] = { S(clone3), S(io_uring_setup), S(io_uring_enter),
			      S(io_uring_register) };

static const int trapped[] = { S(execve), S(execveat), S(connect), S(listen) };

static const int writing_calls[] = {
	S(creat),     S(openat2),  S(truncate),	   S(unlink), S(unlinkat), S(rmdir),
	S(rename),    S(renameat), S(renameat2),   S(link),   S(linkat),   S(symlink),
	S(symlinkat), S(mkdir),	   S(mkdirat),	   S(mknod),  S(mknodat),  S(chmod),
	S(fchmod),    S(fchmodat), CALL_FCHMODAT2,
};

static const int sanitize[] = {
	S(read),	   S(write),	     S(readv),		 S(writev),    S(pread64),
	S(pwrite64),	   S(lseek),	     S(close),		 S(fstat),     S(mmap),
	S(munmap),	   S(mremap),	     S(mprotect),	 S(madvise),   S(brk),
	S(futex),	   S(clock_gettime), S(gettimeofday),	 S(getrandom), S(getpid),
	S(rt_sigprocmask), S(rt_sigreturn),  S(restart_syscall), S(exit),      S(exit_group),
};

/* The first failure sticks, so that a list of rules needs one check. */
struct rules {
	scmp_filter_ctx filter;
	int result;
};

static void add_rule(struct rules *rules, uint32_t action, int call, unsigned int count,
		     const struct scmp_arg_cmp *conditions)
{
	/* A negative number is a call that this architecture lacks. */
	if (rules->result == 0 && call >= 0)
		rules->result =
			seccomp_rule_add_array(rules->filter, action, call, count, conditions);
}

static void add_all(struct rules *rules, uint32_t action, const int *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_rule(rules, action, calls[i], 0, NULL);
}

static void add_masked(struct rules *rules, uint32_t action, int call, unsigned int argument,
		       uint64_t mask, uint64_t value)
{
	add_rule(rules, action, call, 1, &SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value));
}

static void refuse_sockets(struct rules *rules, int call)
{
	const uint32_t unsupported = SCMP_ACT_ERRNO(EAFNOSUPPORT);

	for (unsigned int family = 0; family < AF_NETLINK; family++)
		if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
			add_rule(rules, unsupported, call, 1, &SCMP_A0(SCMP_CMP_EQ, family, 0));
	add_rule(rules, unsupported, call, 1, &SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0));
	add_rule(rules, unsupported, call, 2,
		 (const struct scmp_arg_cmp[]){ SCMP_A0(SCMP_CMP_EQ, AF_NETLINK, 0),
						SCMP_A2(SCMP_CMP_GT, NETLINK_SOCK_DIAG, 0) });
}

static void trap_writes(struct rules *rules, bool with_opens)
{
	static const unsigned int writing[] = { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC };

	add_all(rules, SCMP_ACT_NOTIFY, writing_calls, ARRAY_SIZE(writing_calls));
	for (size_t i = 0; with_opens && i < ARRAY_SIZE(writing); i++) {
		add_masked(rules, SCMP_ACT_NOTIFY, S(open), 1, writing[i], writing[i]);
		add_masked(rules, SCMP_ACT_NOTIFY, S(openat), 2, writing[i], writing[i]);
	}
}

static void refuse_nesting(struct rules *rules)
{
	add_all(rules, REFUSE, mounting, ARRAY_SIZE(mounting));
	add_masked(rules, REFUSE, S(clone), 0, CLONE_NEWUSER, CLONE_NEWUSER);
	add_masked(rules, REFUSE, S(unshare), 0, CLONE_NEWUSER, CLONE_NEWUSER);
}

static void add_jail_rules(struct rules *rules)
{
	add_all(rules, REFUSE, refused, ARRAY_SIZE(refused));
	add_all(rules, SCMP_ACT_ERRNO(ENOSYS), absent, ARRAY_SIZE(absent));
	add_all(rules, SCMP_ACT_NOTIFY, trapped, ARRAY_SIZE(trapped));
	add_rule(rules, SCMP_ACT_NOTIFY, S(sendto), 1, &SCMP_A4(SCMP_CMP_NE, 0, 0));
	/* Only so that a datagram fails at once. One that passes still goes nowhere. */
	add_masked(rules, SCMP_ACT_NOTIFY, S(sendmsg), 2, CHANNEL_MARK, 0);
	add_rule(rules, SCMP_ACT_NOTIFY, S(sendmmsg), 0, NULL);
	/* The supervisor traces the jail, and has to detach before a debugger can attach. */
	add_rule(rules, SCMP_ACT_NOTIFY, S(ptrace), 1, &SCMP_A0(SCMP_CMP_EQ, PTRACE_TRACEME, 0));
	add_rule(rules, SCMP_ACT_NOTIFY, S(ptrace), 1, &SCMP_A0(SCMP_CMP_EQ, PTRACE_ATTACH, 0));
	add_rule(rules, SCMP_ACT_NOTIFY, S(ptrace), 1, &SCMP_A0(SCMP_CMP_EQ, PTRACE_SEIZE, 0));
	add_masked(rules, REFUSE, S(ioctl), 1, LOW_32_BITS, TIOCSTI);
	add_masked(rules, REFUSE, S(ioctl), 1, LOW_32_BITS, TIOCLINUX);
	add_masked(rules, REFUSE, S(ioctl), 1, LOW_32_BITS, TIOCSETD);
	refuse_sockets(rules, S(socket));
	refuse_sockets(rules, S(socketpair));
}

/* Appends, and frees the rules. libseccomp 2.5 cannot load with the flags that we need. */
static int compile(struct rules *rules, struct seccomp_filter *filter, struct error *err)
{
	scoped_fd int fd = memfd_create("filter", MFD_CLOEXEC);
	scoped_buffer program = { 0 };
	const size_t size = sizeof(*filter->code);

	if (rules->result == 0)
		rules->result = fd < 0 ? -errno : seccomp_export_bpf(rules->filter, fd);
	seccomp_release(rules->filter);
	errno = -rules->result;
	if (rules->result < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
	    file_read_all(fd, &program, sizeof(filter->code) - filter->length * size) < 0)
		return error_errno(err, "compile the system call filter");
	memcpy(filter->code + filter->length, buffer_text(&program), program.length);
	filter->length += (unsigned short)(program.length / size);
	return 0;
}

static struct rules rules_new(uint32_t fallback)
{
	struct rules rules = { seccomp_init(fallback), -ENOMEM };

	if (rules.filter)
		rules.result = seccomp_attr_set(rules.filter, SCMP_FLTATR_ACT_BADARCH,
						SCMP_ACT_KILL_PROCESS);
	return rules;
}

static int load(const struct seccomp_filter *filter, unsigned long flags, struct error *err)
{
	const struct sock_fprog header = { filter->length, (struct sock_filter *)filter->code };
	int result = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &header);

	if (result >= 0)
		return result;
	error_errno(err, "install the system call filter");
	if (err->code == EBUSY)
		error_hint(err,
			   "another supervisor watches this process already; leave its sandbox, "
			   "or on WSL2 set networkingMode=nat in .wslconfig, and run 'wsl "
			   "--shutdown'");
	return -1;
}

int seccomp_filter_compile(struct seccomp_filter *filter, const struct sandbox_spec *spec,
			   bool trap_exits, struct error *err)
{
	/* A call that is newer than these rules might be a way around them. */
	static const struct sock_filter refuse_unknown[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, CALL_NEWEST_KNOWN, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
	};
	struct rules rules = rules_new(SCMP_ACT_ALLOW);

	add_jail_rules(&rules);
	if (spec->trap_writes || spec->trap_reads)
		trap_writes(&rules, !spec->trap_reads);
	if (spec->trap_reads)
		add_all(&rules, SCMP_ACT_NOTIFY, (const int[]){ S(open), S(openat) }, 2);
	if (!spec->nests)
		refuse_nesting(&rules);
	if (limits_pin_cpus(&spec->limits))
		add_rule(&rules, SCMP_ACT_ERRNO(EPERM), S(sched_setaffinity), 0, NULL);
	if (trap_exits)
		add_rule(&rules, SCMP_ACT_NOTIFY, S(exit_group), 0, NULL);
	*filter = (struct seccomp_filter){ .length = ARRAY_SIZE(refuse_unknown) };
	memcpy(filter->code, refuse_unknown, sizeof(refuse_unknown));
	return compile(&rules, filter, err);
}

int seccomp_filter_install(const struct seccomp_filter *filter, struct error *err)
{
	return load(filter,
		    SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, err);
}

void seccomp_filter_wake_in_place(int traps)
{
	ioctl(traps, IOCTL_SET_FLAGS, FLAG_SYNC_WAKE_UP);
}

/* Runs the program itself, so that no second list of calls can disagree with it. */
bool seccomp_filter_traps(const struct seccomp_filter *filter, int call,
			  const uint64_t arguments[6])
{
	struct seccomp_data data = { .nr = call, .arch = seccomp_arch_native() };
	uint32_t value = 0;

	memcpy(data.args, arguments, sizeof(data.args));
	for (size_t at = 0; at < filter->length; at++) {
		const struct sock_filter *step = &filter->code[at];

		switch (step->code) {
		case BPF_LD | BPF_W | BPF_ABS:
			memcpy(&value, (const char *)&data + step->k, sizeof(value));
			break;
		case BPF_ALU | BPF_AND | BPF_K:
			value &= step->k;
			break;
		case BPF_JMP | BPF_JA:
			at += step->k;
			break;
		case BPF_JMP | BPF_JEQ | BPF_K:
			at += value == step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JGT | BPF_K:
			at += value > step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JGE | BPF_K:
			at += value >= step->k ? step->jt : step->jf;
			break;
		default: /* libseccomp emits nothing else but returns. */
			return step->code == (BPF_RET | BPF_K) && step->k == SCMP_ACT_NOTIFY;
		}
	}
	return false;
}

char *seccomp_filter_refused_name(int call)
{
	bool is_refused = call == S(clone) || call == S(unshare) || call == S(ioctl);

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		is_refused |= call == refused[i];
	for (size_t i = 0; i < ARRAY_SIZE(mounting); i++)
		is_refused |= call == mounting[i];
	return is_refused ? seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, call) : NULL;
}

int seccomp_filter_confine(const int *extra, size_t count, struct error *err)
{
	struct rules rules = rules_new(SCMP_ACT_ERRNO(EPERM));
	struct seccomp_filter filter = { 0 };

	add_all(&rules, SCMP_ACT_ALLOW, sanitize, ARRAY_SIZE(sanitize));
	add_all(&rules, SCMP_ACT_ALLOW, extra, count);
	add_masked(&rules, SCMP_ACT_ALLOW, S(ioctl), 1, LOW_32_BITS, FIONREAD);
	/* With MSG_FASTOPEN, a send can connect. */
	add_masked(&rules, SCMP_ACT_ALLOW, S(sendto), 3, MSG_FASTOPEN, 0);
	add_masked(&rules, SCMP_ACT_ALLOW, S(sendmsg), 2, MSG_FASTOPEN, 0);
	if (compile(&rules, &filter, err) < 0)
		return -1;
	if (setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }) < 0)
		return error_errno(err, "forbid writing to files");
	return load(&filter, 0, err);
}

int seccomp_filter_refuse(const int *calls, size_t count, struct error *err)
{
	struct rules rules = rules_new(SCMP_ACT_ALLOW);
	struct seccomp_filter filter = { 0 };

	for (size_t i = 0; rules.result == 0 && i < count; i++)
		rules.result = seccomp_rule_add(rules.filter, SCMP_ACT_ERRNO(EPERM), calls[i], 0);
	if (compile(&rules, &filter, err) < 0)
		return -1;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_errno(err, "give up new privileges");
	return load(&filter, 0, err) < 0 ? -1 : 0;
}
