/* The user's passwd and group entries. They are looked up only once, because NSS can be slow. */
#ifndef CORE_UTIL_ACCOUNT_H
#define CORE_UTIL_ACCOUNT_H

/* A field is NULL if the databases lack its entry. */
struct account {
	const char *name, *full_name, *home, *shell, *group;
};

const struct account *account_own(void); /* From any thread. */

const char *account_shell(void); /* $SHELL, or /bin/sh. */

#endif
