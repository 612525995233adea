/* fumehood-init: the first process of a jail that is built from namespaces. */
#include "core/sandbox/namespace/init.h"
#include "core/util/program.h"

int main(void)
{
	program_begin(1);
	init_start(PROGRAM_FIRST_FD);
}
