/* The programs of test_signals.py. The first argument names one, which prints what it saw. */
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define THREADS 3
#ifdef SLOW_CPU
#define ROUNDS 100
#define PERIOD_US 4000
#else
#define ROUNDS 600
#define PERIOD_US 300
#endif

static _Atomic int failures, handled, disorder;
static char *self;

static void count(int number)
{
	(void)number;
	handled++;
}

static void catch_signal(int number, int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = count, .sa_flags = flags }, NULL);
}

static void set_timer(int first_us, int again_us)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, again_us }, { 0, first_us } }, NULL);
}

static int check(const char *what, int result)
{
	if (result < 0 && !failures++)
		printf("%s: %s\n", what, strerror(errno));
	return result;
}

static void show(const char *what, long result)
{
	printf("%s: %s\n", what, result < 0 ? strerrorname_np(errno) : "ok");
}

static void reap(pid_t child)
{
	int status = -1;

	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	failures += status != 0;
}

/* None of these calls blocks, so none fails outside the jail. */
static void *make_calls(void *unused)
{
	const struct sockaddr_in to = { AF_INET, htons(9), { htonl(INADDR_LOOPBACK) }, { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ "x", 1 }, .msg_iovlen = 1 };
	int pair[2], udp = socket(AF_INET, SOCK_DGRAM, 0), reader;
	sigset_t mask;
	char name[32], fifo[32], byte;

	snprintf(name, sizeof(name), "/tmp/d%d", gettid());
	snprintf(fifo, sizeof(fifo), "/tmp/p%d", gettid());
	socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
	check("mkfifo", mkfifo(fifo, 0600));
	reader = open(fifo, O_RDONLY | O_NONBLOCK);
	for (int i = 0; i < ROUNDS; i++) {
		check("mkdir", mkdir(name, 0700));
		check("rmdir", rmdir(name));
		close(check("open", open(name, O_WRONLY | O_CREAT | O_EXCL, 0600)));
		check("unlink", unlink(name));
		close(check("open a FIFO with a reader", open(fifo, O_WRONLY)));
		check("connect", connect(udp, (const void *)&to, sizeof(to)));
		if (check("sendmsg", (int)sendmsg(pair[0], &message, 0)) > 0)
			check("read", (int)read(pair[1], &byte, 1));
	}
	check("a second byte", recv(pair[1], &byte, 1, MSG_DONTWAIT) < 0 ? 0 : -1);
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	check("the signal mask", sigisemptyset(&mask) ? 0 : -1);
	close(reader);
	return unused;
}

static void storm(void)
{
	catch_signal(SIGALRM, 0);
	set_timer(PERIOD_US, PERIOD_US);
	make_calls(NULL);
	set_timer(0, 0);
	check("no signal came", handled ? 0 : -1);
}

static void in_threads(void)
{
	pthread_t threads[THREADS];

	catch_signal(SIGUSR1, 0);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, make_calls, NULL);
	for (int i = 0; i < THREADS; i++)
		while (pthread_tryjoin_np(threads[i], NULL) != 0) {
			for (int j = i; j < THREADS; j++)
				pthread_kill(threads[j], SIGUSR1);
			usleep(PERIOD_US);
		}
}

static void *exec_storm(void *unused)
{
	execl(self, self, "storm", NULL);
	return unused;
}

static void after_exec_by_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, exec_storm, NULL);
	pthread_join(thread, NULL);
	failures++;
}

/* Each exec is its process's first trapped call. SIGURG does no harm to the new program. */
static void execs(void)
{
	catch_signal(SIGURG, 0);
	for (int i = 0; i < ROUNDS / 4; i++) {
		pid_t child = fork();
		int status;

		if (!child) {
			execl("/bin/true", "true", NULL);
			_exit(1);
		}
		while (!waitpid(child, &status, WNOHANG)) {
			kill(child, SIGURG);
			usleep(PERIOD_US / 4);
		}
		failures += status != 0;
	}
}

static void note_value(int number, siginfo_t *info, void *context)
{
	(void)number, (void)context;
	disorder += info->si_code != SI_QUEUE || info->si_value.sival_int != handled++;
}

static void queued(void)
{
	const struct sigaction action = { .sa_sigaction = note_value, .sa_flags = SA_SIGINFO };
	pid_t child;

	sigaction(SIGRTMIN, &action, NULL);
	if (!(child = fork())) {
		for (int i = 0; i < ROUNDS; i++, usleep(PERIOD_US))
			sigqueue(getppid(), SIGRTMIN, (union sigval){ .sival_int = i });
		_exit(0);
	}
	while (!waitpid(child, NULL, WNOHANG))
		close(check("open", open("/dev/null", O_WRONLY)));
	check("signals were lost or changed", handled == ROUNDS && !disorder ? 0 : -1);
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

/* One signal has to be enough, and the idle thread must not get it. */
#define INTERRUPT(what, call) (set_timer(PERIOD_US * 200, 0), show(what, call))

static void blocking(void)
{
	const struct sockaddr_un address = { AF_UNIX, "/tmp/socket" };
	struct msghdr message = { .msg_iov = &(struct iovec){ "x", 1 }, .msg_iovlen = 1 };
	int pair[2], listener = socket(AF_UNIX, SOCK_STREAM, 0);
	pthread_t thread;
	char byte;

	catch_signal(SIGALRM, 0);
	pthread_create(&thread, NULL, idle, NULL);
	socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
	mkfifo("/tmp/fifo", 0600);
	check("bind", bind(listener, (const void *)&address, sizeof(address)));
	listen(listener, 0);
	check("connect",
	      connect(socket(AF_UNIX, SOCK_STREAM, 0), (const void *)&address, sizeof(address)));
	while (send(pair[0], "x", 1, MSG_DONTWAIT) > 0)
		continue;
	INTERRUPT("read", read(pair[0], &byte, 1));
	INTERRUPT("open to read", open("/tmp/fifo", O_RDONLY));
	INTERRUPT("open to write", open("/tmp/fifo", O_WRONLY));
	INTERRUPT("connect", connect(socket(AF_UNIX, SOCK_STREAM, 0), (const void *)&address,
				     sizeof(address)));
	INTERRUPT("sendmsg", sendmsg(pair[0], &message, 0));
	catch_signal(SIGALRM, SA_RESTART);
	if (!fork()) {
		usleep(PERIOD_US * 400);
		_exit(open("/tmp/fifo", O_RDONLY) < 0);
	}
	INTERRUPT("open with SA_RESTART", open("/tmp/fifo", O_WRONLY));
	printf("%d signals\n", handled);
}

/* Outside the jail, a signal that is ignored is never even queued. The stream ends with us. */
static void stream_ignored_signals(void)
{
	const pid_t target = getpid();

	catch_signal(SIGINT, 0);
	if (fork())
		return;
	while (getppid() == target && kill(target, SIGWINCH) == 0 && kill(target, SIGURG) == 0)
		usleep(PERIOD_US * 4);
	_exit(0);
}

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A socket's timeout counts in ticks, of which the first may be nearly over. */
#define TICK_US 10000
#define WAIT_US 100000
#define TIME_OUT(what, call)                                                                       \
	do {                                                                                       \
		const long start = now_us();                                                       \
		show(what, call);                                                                  \
		check(what " ended early", now_us() - start < WAIT_US - TICK_US ? -1 : 0);         \
	} while (0)

static void limit_socket(int fd)
{
	const struct timeval limit = { 0, WAIT_US };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
}

static char bytes[1 << 20];

static void timeouts(void)
{
	const struct sockaddr_un address = { AF_UNIX, "\0signals" };
	const struct timespec limit = { 0, WAIT_US * 1000 };
	struct msghdr message = { .msg_iov = &(struct iovec){ "x", 1 }, .msg_iovlen = 1 };
	int pair[2], poller = epoll_create1(0), listener = socket(AF_UNIX, SOCK_STREAM, 0);
	int semaphore = semget(IPC_PRIVATE, 1, 0600);
	struct epoll_event event;
	struct io_event done;
	aio_context_t context = 0;
	sigset_t mask;

	stream_ignored_signals();
	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR1);
	TIME_OUT("epoll_wait", epoll_wait(poller, &event, 1, WAIT_US / 1000));
	TIME_OUT("epoll_pwait", epoll_pwait(poller, &event, 1, WAIT_US / 1000, &mask));
	TIME_OUT("epoll_pwait2", epoll_pwait2(poller, &event, 1, &limit, &mask));
	TIME_OUT("sigtimedwait", sigtimedwait(&mask, NULL, &limit));
	TIME_OUT("semtimedop", semtimedop(semaphore, &(struct sembuf){ 0, -1, 0 }, 1, &limit));
	semctl(semaphore, 0, IPC_RMID);
	if (syscall(SYS_io_setup, 1, &context) == 0) {
		TIME_OUT("io_getevents", syscall(SYS_io_getevents, context, 1, 1, &done, &limit));
		TIME_OUT("io_pgetevents",
			 syscall(SYS_io_pgetevents, context, 1, 1, &done, &limit, NULL));
	}
	socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
	limit_socket(pair[0]);
	TIME_OUT("recv", recv(pair[0], bytes, 1, 0));
	TIME_OUT("partial write", write(pair[0], bytes, sizeof(bytes)));
	TIME_OUT("sendmsg", sendmsg(pair[0], &message, 0));
	check("bind", bind(listener, (const void *)&address, sizeof(address)));
	listen(listener, 0);
	limit_socket(listener);
	TIME_OUT("accept", accept(listener, NULL, NULL));
	for (int i = 0; i < 2; i++)
		limit_socket(pair[i] = socket(AF_UNIX, SOCK_STREAM, 0));
	check("connect", connect(pair[0], (const void *)&address, sizeof(address)));
	TIME_OUT("connect", connect(pair[1], (const void *)&address, sizeof(address)));
	sigprocmask(SIG_BLOCK, NULL, &mask);
	check("the signal mask", sigisemptyset(&mask) ? 0 : -1);
}

/* A timeout that started again at the signal would outlast the alarm. */
static void late_signal(void)
{
	struct epoll_event event;
	long start;

	catch_signal(SIGALRM, 0);
	if (!fork())
		_exit(sleep(5));
	start = now_us();
	alarm(10);
	show("epoll_wait", epoll_wait(epoll_create1(0), &event, 1, 6000));
	check("it ended early", now_us() - start < 6000000 ? -1 : 0);
}

/* Starts a process that slowly writes `bytes` to the descriptor returned, or reads and checks it.
 */
static int start_peer(bool is_socket, bool writes, pid_t *peer)
{
	size_t total = 0;
	char part[1 << 15];
	int ends[2];

	check("pipe", is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends));
	if ((*peer = fork())) {
		close(ends[0]);
		return ends[1];
	}
	close(ends[1]);
	for (ssize_t got; total < sizeof(bytes); total += got) {
		got = writes ? write(ends[0], bytes + total,
				     MIN(sizeof(part), sizeof(bytes) - total))
			     : read(ends[0], part, sizeof(part));
		if (got <= 0)
			break;
		failures += !writes && memcmp(part, bytes + total, got) != 0;
		usleep(PERIOD_US * 4);
	}
	_exit(failures || total != sizeof(bytes));
}

#define TRANSFER(what, is_socket, receives, call)                                                  \
	do {                                                                                       \
		pid_t peer;                                                                        \
		int fd = start_peer(is_socket, receives, &peer);                                   \
		memset(copy, 0, sizeof(bytes));                                                    \
		printf("%s: %zd\n", what, call);                                                   \
		failures += (receives) && memcmp(copy, bytes, sizeof(bytes)) != 0;                 \
		close(fd);                                                                         \
		reap(peer);                                                                        \
	} while (0)
#define PARTS(of)                                                                                  \
	{                                                                                          \
		{ of, 300001 }, { of, 0 }, { of + 300001, 7 },                                     \
		{                                                                                  \
			of + 300008, sizeof(bytes) - 300008                                        \
		}                                                                                  \
	}

static void transfers(void)
{
	static char copy[16 * sizeof(bytes)];
	struct iovec out[] = PARTS(bytes), in[] = PARTS(copy);
	struct msghdr sent = { .msg_iov = out, .msg_iovlen = 4 };
	struct msghdr received = { .msg_iov = in, .msg_iovlen = 4 };
	int file = fileno(tmpfile());

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (char)(i % 251);
	check("write", (int)pwrite(file, bytes, sizeof(bytes), 0));
	stream_ignored_signals();
	TRANSFER("write", false, false, write(fd, bytes, sizeof(bytes)));
	TRANSFER("writev", false, false, writev(fd, out, 4));
	TRANSFER("send", true, false, send(fd, bytes, sizeof(bytes), 0));
	TRANSFER("sendmsg", true, false, sendmsg(fd, &sent, 0));
	TRANSFER("sendfile", true, false, sendfile(fd, file, NULL, sizeof(bytes)));
	TRANSFER("recv", true, true, recv(fd, copy, sizeof(bytes), MSG_WAITALL));
	TRANSFER("recvmsg", true, true, recvmsg(fd, &received, MSG_WAITALL));
	printf("getrandom: %zd\n", getrandom(copy, sizeof(copy), 0));
	printf("read: %zd\n", read(open("/dev/urandom", O_RDONLY), copy, sizeof(copy)));
}

static void waiting(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);

	epoll_ctl(poller, EPOLL_CTL_ADD, 0, &event);
	puts("waiting");
	show("epoll_wait", epoll_wait(poller, &event, 1, -1));
}

/* It makes trapped calls until a line of input, and then as many under signals. */
static void target(void)
{
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	pthread_create(&thread, NULL, idle, NULL);
	fcntl(0, F_SETFL, O_NONBLOCK);
	printf("%d\n", getpid());
	while (read(0, (char[1]){ 0 }, 1) < 0) {
		rmdir("absent");
		usleep(10000);
	}
	storm();
}

static void *exec_true(void *unused)
{
	execl("/bin/true", "true", NULL);
	return unused;
}

/* Threads start, trap and exec at once. An exec then waits for its tracer to reap the others. */
static void exec_races(void)
{
	for (int i = 0; i < ROUNDS / 4; i++) {
		pid_t child = fork();
		pthread_t thread;

		for (int j = 0; !child && j < THREADS; j++)
			pthread_create(&thread, NULL, exec_true, NULL);
		if (!child)
			idle(NULL);
		reap(child);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} programs[] = {
		{ "storm", storm },
		{ "threads", in_threads },
		{ "exec", after_exec_by_thread },
		{ "execs", execs },
		{ "queued", queued },
		{ "blocking", blocking },
		{ "timeouts", timeouts },
		{ "target", target },
		{ "exec-races", exec_races },
		{ "waiting", waiting },
		{ "transfers", transfers },
		{ "late-signal", late_signal },
	};

	self = argv[0];
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; argc > 1 && i < sizeof(programs) / sizeof(*programs); i++)
		if (!strcmp(argv[1], programs[i].name)) {
			programs[i].run();
			printf("%d failures\n", failures);
			return 0;
		}
	return 2;
}
