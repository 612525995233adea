#include "core/sandbox/namespace/jail_filter.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include "core/sandbox/seccomp.h"
#include "core/util/channel.h"

#define CALL_NEWEST_KNOWN 462 /* mseal */
/* The supervisor answers with EPERM. If it is gone, the kernel answers with ENOSYS. */
#define REFUSE SCMP_ACT_NOTIFY
#define S SCMP_SYS
#define IOCTL_SET_FLAGS SECCOMP_IOW(4, __u64)
#define FLAG_SYNC_WAKE_UP 1UL

/* These are refused unless the jail nests. Without a user namespace they would fail anyway. */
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

/* A filter cannot read the flags of these calls, and programs fall back if they get ENOSYS. */
static const int absent[] = { S(clone3), S(io_uring_setup), S(io_uring_enter),
			      S(io_uring_register) };

static const int trapped[] = { S(execve), S(execveat), S(connect), S(listen) };

static const int writing_calls[] = {
	S(creat),     S(openat2),  S(truncate),	   S(unlink), S(unlinkat), S(rmdir),
	S(rename),    S(renameat), S(renameat2),   S(link),   S(linkat),   S(symlink),
	S(symlinkat), S(mkdir),	   S(mkdirat),	   S(mknod),  S(mknodat),  S(chmod),
	S(fchmod),    S(fchmodat), CALL_FCHMODAT2,
};

static void refuse_sockets(struct syscall_rules *rules, int call)
{
	const uint32_t unsupported = SCMP_ACT_ERRNO(EAFNOSUPPORT);

	for (unsigned int family = 0; family < AF_NETLINK; family++)
		if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
			syscall_rules_add(rules, unsupported, call, 1,
					  &SCMP_A0(SCMP_CMP_EQ, family, 0));
	syscall_rules_add(rules, unsupported, call, 1, &SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0));
	syscall_rules_add(
		rules, unsupported, call, 2,
		(const struct scmp_arg_cmp[]){ SCMP_A0(SCMP_CMP_EQ, AF_NETLINK, 0),
					       SCMP_A2(SCMP_CMP_GT, NETLINK_SOCK_DIAG, 0) });
}

static void trap_writes(struct syscall_rules *rules, bool with_opens)
{
	static const unsigned int writing[] = { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC };

	syscall_rules_add_all(rules, SCMP_ACT_NOTIFY, writing_calls, ARRAY_SIZE(writing_calls));
	for (size_t i = 0; with_opens && i < ARRAY_SIZE(writing); i++) {
		syscall_rules_add_masked(rules, SCMP_ACT_NOTIFY, S(open), 1, writing[i],
					 writing[i]);
		syscall_rules_add_masked(rules, SCMP_ACT_NOTIFY, S(openat), 2, writing[i],
					 writing[i]);
	}
}

static void refuse_nesting(struct syscall_rules *rules)
{
	syscall_rules_add_all(rules, REFUSE, mounting, ARRAY_SIZE(mounting));
	syscall_rules_add_masked(rules, REFUSE, S(clone), 0, CLONE_NEWUSER, CLONE_NEWUSER);
	syscall_rules_add_masked(rules, REFUSE, S(unshare), 0, CLONE_NEWUSER, CLONE_NEWUSER);
}

static void add_jail_rules(struct syscall_rules *rules)
{
	syscall_rules_add_all(rules, REFUSE, refused, ARRAY_SIZE(refused));
	syscall_rules_add_all(rules, SCMP_ACT_ERRNO(ENOSYS), absent, ARRAY_SIZE(absent));
	syscall_rules_add_all(rules, SCMP_ACT_NOTIFY, trapped, ARRAY_SIZE(trapped));
	syscall_rules_add(rules, SCMP_ACT_NOTIFY, S(sendto), 1, &SCMP_A4(SCMP_CMP_NE, 0, 0));
	/* This trap only makes a datagram fail at once. One that evades it still cannot leave. */
	syscall_rules_add_masked(rules, SCMP_ACT_NOTIFY, S(sendmsg), 2, CHANNEL_MARK, 0);
	syscall_rules_add(rules, SCMP_ACT_NOTIFY, S(sendmmsg), 0, NULL);
	/* The supervisor traces the jail, and has to detach before a debugger can attach. */
	syscall_rules_add(rules, SCMP_ACT_NOTIFY, S(ptrace), 1,
			  &SCMP_A0(SCMP_CMP_EQ, PTRACE_TRACEME, 0));
	syscall_rules_add(rules, SCMP_ACT_NOTIFY, S(ptrace), 1,
			  &SCMP_A0(SCMP_CMP_EQ, PTRACE_ATTACH, 0));
	syscall_rules_add(rules, SCMP_ACT_NOTIFY, S(ptrace), 1,
			  &SCMP_A0(SCMP_CMP_EQ, PTRACE_SEIZE, 0));
	/* A program that suspends itself may have no shell to continue it. */
	syscall_rules_add(
		rules, SCMP_ACT_NOTIFY, S(kill), 2,
		(const struct scmp_arg_cmp[]){ SCMP_A0(SCMP_CMP_MASKED_EQ, LOW_32_BITS, 0),
					       SCMP_A1(SCMP_CMP_MASKED_EQ, LOW_32_BITS, SIGTSTP) });
	syscall_rules_add_masked(rules, REFUSE, S(ioctl), 1, LOW_32_BITS, TIOCSTI);
	syscall_rules_add_masked(rules, REFUSE, S(ioctl), 1, LOW_32_BITS, TIOCLINUX);
	syscall_rules_add_masked(rules, REFUSE, S(ioctl), 1, LOW_32_BITS, TIOCSETD);
	refuse_sockets(rules, S(socket));
	refuse_sockets(rules, S(socketpair));
}

int jail_filter_compile(struct seccomp_filter *filter, const struct sandbox_spec *spec,
			bool trap_exits, struct error *err)
{
	/* A call that is newer than these rules might be a way around them. */
	static const struct sock_filter refuse_unknown[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, CALL_NEWEST_KNOWN, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
	};
	struct syscall_rules rules = syscall_rules_new(SCMP_ACT_ALLOW);

	add_jail_rules(&rules);
	if (spec->trap_writes || spec->trap_reads)
		trap_writes(&rules, !spec->trap_reads);
	if (spec->trap_reads)
		syscall_rules_add_all(&rules, SCMP_ACT_NOTIFY, (const int[]){ S(open), S(openat) },
				      2);
	if (!spec->plan->nests)
		refuse_nesting(&rules);
	if (limits_pin_cpus(&spec->limits))
		syscall_rules_add(&rules, SCMP_ACT_ERRNO(EPERM), S(sched_setaffinity), 0, NULL);
	if (trap_exits)
		syscall_rules_add(&rules, SCMP_ACT_NOTIFY, S(exit_group), 0, NULL);
	*filter = (struct seccomp_filter){ .length = ARRAY_SIZE(refuse_unknown) };
	memcpy(filter->code, refuse_unknown, sizeof(refuse_unknown));
	return syscall_rules_compile(&rules, filter, err);
}

void jail_filter_wake_in_place(int traps)
{
	ioctl(traps, IOCTL_SET_FLAGS, FLAG_SYNC_WAKE_UP);
}

/* This interprets the filter itself, so that no second list of calls can disagree with it. */
bool jail_filter_traps(const struct seccomp_filter *filter, int call, const uint64_t arguments[6])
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

char *jail_filter_refused_name(int call)
{
	bool is_refused = call == S(clone) || call == S(unshare) || call == S(ioctl);

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		is_refused |= call == refused[i];
	for (size_t i = 0; i < ARRAY_SIZE(mounting); i++)
		is_refused |= call == mounting[i];
	return is_refused ? seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, call) : NULL;
}
