#include "core/base/late.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

void *late_find(const char *soname, const char *function)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_NODELETE);
	void *found = library ? dlsym(library, function) : NULL;

	if (found)
		return found;
	dprintf(STDERR_FILENO, "fumehood: %s; install the package that has %s\n", dlerror(),
		soname);
	_exit(125);
}
