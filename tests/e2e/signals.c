/* The programs of test_signals.py. The first argument names one, which prints what it saw. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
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

/* Outside the jail, a signal that is ignored is never even queued. */
static void ignored(void)
{
	static char bytes[1 << 20];
	int ends[2], poller = epoll_create1(0);
	struct epoll_event event;
	size_t total = 0;
	pid_t sender, reader;

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (char)(i % 251);
	if (!(sender = fork()))
		for (;; usleep(PERIOD_US * 4))
			kill(getppid(), SIGWINCH);
	show("epoll_wait", epoll_wait(poller, &event, 1, 100));
	check("pipe", pipe(ends));
	if (!(reader = fork())) {
		char part[1 << 15];

		close(ends[1]);
		for (ssize_t got; (got = read(ends[0], part, sizeof(part))) > 0; total += got) {
			failures += memcmp(part, bytes + total, got) != 0;
			usleep(PERIOD_US * 4);
		}
		_exit(failures || total != sizeof(bytes));
	}
	printf("wrote %zd\n", write(ends[1], bytes, sizeof(bytes)));
	close(ends[1]);
	reap(reader);
	kill(sender, SIGKILL);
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
		{ "storm", storm },	{ "threads", in_threads }, { "exec", after_exec_by_thread },
		{ "execs", execs },	{ "queued", queued },	   { "blocking", blocking },
		{ "ignored", ignored }, { "target", target },	   { "exec-races", exec_races },
		{ "waiting", waiting },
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
