#include "core/base/late.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

void *late_find(void *_Atomic *known, const char *soname, const char *function)
{
	void *library = *known ? NULL : dlopen(soname, RTLD_LAZY | RTLD_NODELETE);

	if (library)
		*known = dlsym(library, function);
	if (!*known) {
		dprintf(STDERR_FILENO, "fumehood: %s; install the package that has %s\n", dlerror(),
			soname);
		_exit(125);
	}
	return *known;
}
