/* The user's entries in the system's databases, which may be slow to ask, and so are asked once. */
#ifndef CORE_UTIL_ACCOUNT_H
#define CORE_UTIL_ACCOUNT_H

/* A field is NULL if the databases lack its entry. */
struct account {
	const char *name, *full_name, *home, *shell, *group;
};

const struct account *account_own(void); /* From any thread. */

const char *account_shell(void); /* $SHELL, or /bin/sh. */

#endif
