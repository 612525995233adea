/*
 * Libraries that are loaded only when one of their functions is called. libgit2, libarchive and
 * OpenSSL bring in two dozen others, and loading them all takes longer than building a jail.
 */
#ifndef CORE_BASE_LATE_H
#define CORE_BASE_LATE_H

/*
 * Keeps the answer in *known. Ends the process if the library is missing, as the linker would have.
 */
void *late_find(void *_Atomic *known, const char *soname, const char *function);

#define LATE_TEXT(words) #words
#define LATE(soname, function)                                                                     \
	({                                                                                         \
		static void *_Atomic late_##function;                                              \
		(__typeof__(&(function)))late_find(&late_##function, LATE_TEXT(soname),            \
						   #function);                                     \
	})

#endif
