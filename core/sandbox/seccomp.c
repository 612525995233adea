#include "core/sandbox/seccomp.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "core/util/file.h"

#define S SCMP_SYS

static const int computing[] = {
	S(read),	   S(write),	     S(readv),		 S(writev),    S(pread64),
	S(pwrite64),	   S(lseek),	     S(close),		 S(fstat),     S(mmap),
	S(munmap),	   S(mremap),	     S(mprotect),	 S(madvise),   S(brk),
	S(futex),	   S(clock_gettime), S(gettimeofday),	 S(getrandom), S(getpid),
	S(rt_sigprocmask), S(rt_sigreturn),  S(restart_syscall), S(exit),      S(exit_group),
};

void syscall_rules_add(struct syscall_rules *rules, uint32_t action, int call, unsigned int count,
		       const struct scmp_arg_cmp *conditions)
{
	if (rules->result == 0 && call >= 0)
		rules->result =
			seccomp_rule_add_array(rules->filter, action, call, count, conditions);
}

void syscall_rules_add_all(struct syscall_rules *rules, uint32_t action, const int *calls,
			   size_t count)
{
	for (size_t i = 0; i < count; i++)
		syscall_rules_add(rules, action, calls[i], 0, NULL);
}

void syscall_rules_add_masked(struct syscall_rules *rules, uint32_t action, int call,
			      unsigned int argument, uint64_t mask, uint64_t value)
{
	syscall_rules_add(rules, action, call, 1,
			  &SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value));
}

/* The program is exported because libseccomp 2.5 cannot load it with the flags that we need. */
int syscall_rules_compile(struct syscall_rules *rules, struct seccomp_filter *filter,
			  struct error *err)
{
	scoped_fd int fd = memfd_create("filter", MFD_CLOEXEC);
	scoped_buffer program = { 0 };
	const size_t size = sizeof(*filter->code);

	if (rules->result == 0)
		rules->result = fd < 0 ? -errno : seccomp_export_bpf(rules->filter, fd);
	seccomp_release(rules->filter);
	errno = -rules->result;
	if (rules->result < 0 ||
	    file_read_from_start(fd, &program, sizeof(filter->code) - filter->length * size) < 0)
		return error_errno(err, "compile the system call filter");
	memcpy(filter->code + filter->length, buffer_text(&program), program.length);
	filter->length += (unsigned short)(program.length / size);
	return 0;
}

struct syscall_rules syscall_rules_new(uint32_t fallback)
{
	struct syscall_rules rules = { seccomp_init(fallback), -ENOMEM };

	if (rules.filter)
		rules.result = seccomp_attr_set(rules.filter, SCMP_FLTATR_ACT_BADARCH,
						SCMP_ACT_KILL_PROCESS);
	return rules;
}

void syscall_rules_isolate(struct syscall_rules *rules)
{
	static const int refused[] = {
		S(socket),
		S(io_uring_setup),
		S(ptrace),
		S(kill),
		S(tkill),
		S(tgkill),
		S(rt_sigqueueinfo),
		S(rt_tgsigqueueinfo),
		S(pidfd_open),
		S(process_vm_readv),
		S(process_vm_writev),
		S(unshare),
		S(setns),
		S(mount),
		S(chroot),
		S(keyctl),
		S(bpf),
		S(shmget),
		S(shmat),
	};

	syscall_rules_add_all(rules, SCMP_ACT_ERRNO(EPERM), refused, ARRAY_SIZE(refused));
}

int syscall_rules_enforce(struct syscall_rules *rules, struct error *err)
{
	struct seccomp_filter filter = { 0 };

	if (syscall_rules_compile(rules, &filter, err) < 0)
		return -1;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_errno(err, "set no_new_privs");
	return seccomp_filter_load(&filter, err);
}

int seccomp_filter_confine(const int *extra, size_t count, struct error *err)
{
	struct syscall_rules rules = syscall_rules_new(SCMP_ACT_ERRNO(EPERM));
	struct seccomp_filter filter = { 0 };

	syscall_rules_add_all(&rules, SCMP_ACT_ALLOW, computing, ARRAY_SIZE(computing));
	syscall_rules_add_all(&rules, SCMP_ACT_ALLOW, extra, count);
	syscall_rules_add_masked(&rules, SCMP_ACT_ALLOW, S(ioctl), 1, LOW_32_BITS, FIONREAD);
	/* With MSG_FASTOPEN, a send can connect. */
	syscall_rules_add_masked(&rules, SCMP_ACT_ALLOW, S(sendto), 3, MSG_FASTOPEN, 0);
	syscall_rules_add_masked(&rules, SCMP_ACT_ALLOW, S(sendmsg), 2, MSG_FASTOPEN, 0);
	/* Compiling writes to a memfd, so it comes before the limit. */
	if (syscall_rules_compile(&rules, &filter, err) < 0)
		return -1;
	if (setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }) < 0)
		return error_errno(err, "forbid writing to files");
	return seccomp_filter_load(&filter, err);
}

int seccomp_filter_refuse(const int *calls, size_t count, struct error *err)
{
	struct syscall_rules rules = syscall_rules_new(SCMP_ACT_ALLOW);

	syscall_rules_add_all(&rules, SCMP_ACT_ERRNO(EPERM), calls, count);
	return syscall_rules_enforce(&rules, err);
}
