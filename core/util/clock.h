/* Times, as nanoseconds since 1970 unless a name says otherwise. */
#ifndef CORE_UTIL_CLOCK_H
#define CORE_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_MS 1000000LL
#define NS_PER_SECOND 1000000000LL

int64_t clock_now(void);
int64_t clock_steady_ms(void); /* For intervals: it never jumps. */
int64_t clock_from_timespec(struct timespec);
struct timespec clock_to_timespec(int64_t);
/* RFC 3339 in UTC, to the microsecond. */
const char *clock_format(char out[32], int64_t time);
int64_t clock_parse(const char *text);		      /* Reads that form; 0 for anything else. */
const char *clock_of_day(char out[16], int64_t time); /* Local "12:03:41". */

#endif
