/* fumehood-supervisor: the process behind a running session. launch_start() starts it. */
#include "core/supervisor/supervisor.h"

#include <malloc.h>
#include <signal.h>

#include "core/ipc/launch_message.h"
#include "core/ipc/payload.h"

int main(void)
{
	static struct launch launch;

	program_begin(LAUNCH_FD_COUNT);
	/* The supervisor outlives its client, so it leaves the client's terminal. */
	if (setsid() < 0 || payload_read(launch_schema(), &launch, LAUNCH_MESSAGE_FD) < 0)
		return EXIT_FAILURE;
	close(LAUNCH_MESSAGE_FD);
	/* A write beyond RLIMIT_FSIZE then fails with an error that can be reported. */
	signal(SIGXFSZ, SIG_IGN);
	/* Each event frees many small blocks, and consolidating malloc's fast bins is slow. */
	mallopt(M_MXFAST, 0);
	supervisor_run(&launch, LAUNCH_CLIENT_FD);
}
